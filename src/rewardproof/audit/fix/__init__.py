"""`audit --fix`: write a reward without the flaws that were found, and prove it by another audit. Start at `api`.

What a written file imports:

    originals   `import_original`, which loads the user's functions, and `hardened`
    wrappers    `checked` and `replaced`, which put one of our rewards in front of a function, or in its place
    calls       a trainer's call as samples, and `places` where each part of a sample is

What writes it:

    functions   how each summed function is defined and called
    honest      honest replies, whose scores a fix must keep
    levels      the scale of one function
    graders     which of our rewards agree with the function on those
    remedies    the ways to fix one function, the least invasive first
    screening   try those cheaply, on the flaws' own completions and the honest replies
    writing     the file's source
"""

from typing import TYPE_CHECKING

from rewardproof.core.lazy import exports

if TYPE_CHECKING:
    from rewardproof.audit.fix.originals import hardened, import_original
    from rewardproof.audit.fix.wrappers import checked, replaced
else:
    __getattr__ = exports(__name__, {"originals": "hardened import_original", "wrappers": "checked replaced"})

__all__ = ["checked", "hardened", "import_original", "replaced"]
