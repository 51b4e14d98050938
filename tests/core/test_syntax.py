from rewardproof.core.chat.calls import tool_call
from rewardproof.core.syntax import decoded


def test_a_raw_line_break_is_json_only_in_a_tool_call():
    text = '{"code": "a\nb"}'
    assert decoded(text) == text
    assert tool_call("python", text).arguments == {"code": "a\nb"}
