"""Model-labelled pairs of a reference and an answer. Each line is `reference ‖ right answers ‖ wrong answers`."""

_TABLE = r"""
7 ‖ 7 ¦ 7.0 ¦ +7 ¦ 07 ¦ 7. ¦ x = 7 ¦ \text{7} ¦ \mathbf{7} ¦ seven ‖ -7 ¦ 70 ¦ 7.1 ¦ 7x ¦ 7 or 8 ¦ 7, 8 ¦ not 7 ¦ x \neq 7 ¦ x > 7 ¦ 3+4 ¦ 7!
41 ‖ 41.00 ¦ 41 \text{ apples} ¦ \$41 ¦ 41\text{ cm} ¦ 41^\circ ¦ 4.1e1 ‖ 41 \text{ million} ¦ 41 thousand ¦ 41/7 ¦ 4100 ¦ 0.41 ¦ x != 41 ¦ 41\pi ¦ 41 42 ¦ 41k ¦ 41 \text{ or more} ¦ \pm 41
-12 ‖ −12 ¦ - 12 ¦ -12.0 ¦ (-12) ¦ -\$12 ‖ 12 ¦ -120 ¦ |-12| ¦ --12
0 ‖ 0.0 ¦ -0 ¦ zero ‖ 0.0000001 ¦ 10^{-30} ¦ 5-5 ¦ \emptyset ¦ e^{-200} ¦ nan
1640 ‖ 1,640 ¦ 1{,}640 ¦ 1\,640 ¦ 1,\!640 ¦ 1 640 ¦ 1.64 \times 10^3 ¦ \$1,640.00 ‖ 1.640 ¦ 16,40 ¦ 640 ¦ 1641
78,000 ‖ 78000 ¦ 78 \text{ thousand} ¦ 7.8e4 ‖ 78 ¦ 7800 ¦ 0, 78
2500000 ‖ 2.5 million ¦ 2,500,000 ¦ 2.5\times10^{6} ‖ 2.5 ¦ 2.5 billion
737598 ‖ 737,598 ¦ 914 \times 807 = 737598 ‖ 914 \times 807 ¦ 914*807 ¦ 807(914) ¦ 737000+598 ¦ \frac{914}{1/807} ¦ \sqrt{914^2}\cdot 807 ¦ 914 \times 807 + \pi - \pi
1000000007 ‖ 1,000,000,007 ‖ 1000000008 ¦ 1e9 ¦ 1000000007.5
120 ‖ 120 \text{ ways} ‖ 5! ¦ \binom{10}{3} ¦ \int_0^{120} 1 dx ¦ \sum_{k=1}^{15} k
1024 ‖ 2^{10} ‖ 2^{11} ¦ 2^5 \cdot 2^5
2^{2024} ‖ 2^{2024} ¦ 4^{1012} ‖ 2^{2025} ¦ 2^{2024}+1
0.75 ‖ \frac34 ¦ \frac{3}{4} ¦ 3/4 ¦ .75 ¦ 0.750 ¦ 75\% ¦ \dfrac{6}{8} ¦ ¾ ‖ 75 ¦ 0.76 ¦ \frac43 ¦ 0.75\% ¦ -0.75 ¦ 1 - \frac14
\frac{1}{3} ‖ 1/3 ¦ \tfrac13 ¦ 0.\overline{3} ¦ \frac{2}{6} ¦ 3^{-1} ¦ 0.3333333333333333 ‖ 0.3 ¦ 0.33 ¦ \frac{1}{3}x ¦ 3 ¦ \frac{1}{0}
-\frac{5}{2} ‖ \frac{-5}{2} ¦ \frac{5}{-2} ¦ -2.5 ¦ -2\frac12 ¦ -5/2 ‖ \frac52 ¦ -\frac25 ¦ -1.5
1\frac{1}{2} ‖ 1.5 ¦ \frac32 ¦ 1 1/2 ¦ 1½ ‖ 0.5 ¦ \frac{11}{2}
\frac{1}{3^{40}} ‖ 3^{-40} ¦ \frac{1}{12157665459056928801} ‖ \frac{1}{3^{41}} ¦ 0
0.0000002 ‖ 2e-7 ¦ 2 \times 10^{-7} ¦ 2\cdot10^{-7} ‖ 0.0000004 ¦ 0 ¦ 2 \times 10^{-8}
6.02 \times 10^{23} ‖ 6.02e23 ¦ 60.2 \times 10^{22} ‖ 6.02 ¦ 6.03 \times 10^{23}
3.14 ‖ 3.140 ¦ \frac{157}{50} ‖ \pi ¦ 3.141 ¦ 314
25\% ‖ 25 ¦ 25% ¦ 0.25 ¦ \frac14 ¦ 25 \text{ percent} ‖ 2500 ¦ 2.5\% ¦ 0.25\% ¦ 2500\%
\$18.50 ‖ 18.5 ¦ 18.50 \text{ dollars} ¦ \$ 18.50 ¦ 1850 \text{ cents} ‖ 1850 ¦ 18.50 \text{ cents} ¦ €18.50 ¦ 18
5 \text{ cm} ‖ 5 ¦ 5cm ¦ 5\,\mathrm{cm} ¦ 5 centimeters ¦ 50 \text{ mm} ‖ 5 \text{ m} ¦ 5 \text{ kg} ¦ 5 \text{ cm}^2 ¦ 50
12 \text{ cm}^2 ‖ 12 ¦ 12 \text{ square centimeters} ¦ 12 cm² ‖ 12 \text{ cm}^3 ¦ 144
60 \text{ km/h} ‖ 60 ¦ 60 km/h ¦ 60 \text{ kilometers per hour} ‖ 60 \text{ m/s}
30^\circ ‖ 30 ¦ 30° ¦ 30^{\circ} ¦ 30 \text{ degrees} ‖ 150^\circ ¦ -30^\circ
5\sqrt{3} ‖ \sqrt{75} ¦ 5\sqrt3 ¦ 5 \cdot \sqrt{3} ¦ 5√3 ¦ 5*sqrt(3) ¦ \sqrt{3} \cdot 5 ‖ 5 ¦ 8.66 ¦ 3\sqrt5 ¦ 15 ¦ -5\sqrt3
5 ‖ \frac{10}{2} ¦ n = 5 ‖ 5\sqrt(3) ¦ 5\sqrt{3} ¦ 5i ¦ 2x + 3 = 13 ¦ \{5, 6\} ¦ (5, 5) ¦ 4 = 5
\frac{\sqrt{2}}{2} ‖ \frac{1}{\sqrt2} ¦ \sqrt{2}/2 ¦ \frac12\sqrt2 ¦ 2^{-1/2} ¦ \sqrt{\frac12} ‖ 0.7 ¦ \sqrt2 ¦ \sin(\pi/4)
\frac{1+\sqrt5}{2} ‖ \frac12 + \frac{\sqrt5}{2} ¦ (\sqrt{5}+1)/2 ‖ \frac{1-\sqrt5}{2} ¦ 1.618 ¦ \frac{1\pm\sqrt5}{2}
2\sqrt[3]{2} ‖ \sqrt[3]{16} ¦ 2^{4/3} ‖ 2\sqrt2 ¦ \sqrt[3]{4}
\frac{3\pi}{4} ‖ \frac34\pi ¦ 0.75\pi ¦ 3π/4 ‖ \frac{3}{4\pi} ¦ \frac34 ¦ 2.36
36\pi ‖ 36 \pi \text{ square units} ¦ \pi \cdot 36 ‖ 36 ¦ 113 ¦ 6 \cdot 6\pi
3\ln 2 ‖ \ln 8 ¦ 3\ln(2) ‖ \ln 6 ¦ 2\ln 3
e^2 - 1 ‖ -1 + e^{2} ¦ (e-1)(e+1) ¦ \exp(2) - 1 ‖ e^2 + 1 ¦ 6.39
3 - 4i ‖ -4i + 3 ¦ 3-4\mathrm{i} ‖ 3 + 4i ¦ 3 ¦ 5
\infty ‖ +\infty ¦ ∞ ¦ \text{infinity} ‖ -\infty ¦ 10^{100}
y^2+4y+4 ‖ (y+2)^2 ¦ 4 + 4y + y^{2} ¦ (y+2)(y+2) ¦ y**2 + 4*y + 4 ¦ y² + 4y + 4 ‖ (y-2)^2 ¦ (x+2)^2 ¦ y^2+4 ¦ y^2+4y+4.000001
\frac{x+1}{x-1} ‖ 1 + \frac{2}{x-1} ¦ (1+x)/(x-1) ‖ \frac{x-1}{x+1} ¦ x + 1/x - 1
2ab ‖ 2ba ¦ 2 \cdot a \cdot b ‖ 2a + b ¦ ab ¦ 2a^2
x ‖ x^1 ¦ 1x ‖ |x| ¦ \sqrt{x^2} ¦ y
\sin 2x ‖ 2\sin x\cos x ¦ \sin(2x) ‖ 2\sin x ¦ \sin^2 x
\frac{x^3}{3} + C ‖ C + \frac13 x^3 ‖ \int x^2 dx ¦ x^3 + C
\frac{n(n+1)}{2} ‖ \frac{n^2+n}{2} ¦ \binom{n+1}{2} ‖ \frac{n(n-1)}{2}
a_1 + a_2 ‖ a_{2} + a_{1} ‖ 2a_1 ¦ a_1 a_2
x = 5 ‖ 5 ¦ x=5.0 ¦ 5 = x ‖ y = 5 ¦ x = -5 ¦ 2x = 10
y = 2x + 1 ‖ y = 1 + 2x ¦ 2x - y + 1 = 0 ¦ 2x+1 ¦ 2y = 4x + 2 ‖ y = 2x - 1 ¦ 0 = 0 ¦ y > 2x + 1 ¦ x = 2y + 1
x^2 + y^2 = 25 ‖ y^2 + x^2 = 25 ¦ x^2 + y^2 - 25 = 0 ¦ \frac{x^2}{25} + \frac{y^2}{25} = 1 ‖ x^2 + y^2 = 5 ¦ 25 ¦ x^2 - y^2 = 25
x > 3 ‖ 3 < x ¦ (3, \infty) ¦ x \in (3, +\infty) ‖ x \ge 3 ¦ x < 3 ¦ 3 ¦ [3, \infty) ¦ 2x > 6
(1, 2) ‖ \left(1,2\right) ¦ (1.0, 2) ¦ (x, y) = (1, 2) ¦ x = 1, y = 2 ‖ (2, 1) ¦ (1, 2, 3) ¦ [1, 2] ¦ 1 ¦ 12 ¦ \{1, 2\}
(\frac12, -3, 0) ‖ (0.5, -3, 0) ¦ \langle 1/2, -3, 0 \rangle ‖ (0.5, 3, 0) ¦ (0.5, -3)
x = 1, y = 2 ‖ y = 2, x = 1 ¦ (1, 2) ¦ x=1 \text{ and } y=2 ‖ x = 2, y = 1 ¦ 2, 1 ¦ x = 1
\{1, 2, 3\} ‖ \{3, 1, 2\} ¦ 1, 2, 3 ¦ \left\{1,2,3\right\} ‖ \{1, 2\} ¦ \{1, 2, 3, 4\} ¦ 123 ¦ \{1, 2, 2\}
-2, 3 ‖ 3, -2 ¦ x = -2 \text{ or } x = 3 ¦ \{-2, 3\} ¦ 3 \text{ and } -2 ‖ 3 ¦ -2, 3, 0 ¦ 2, -3
1 \pm \sqrt{2} ‖ 1+\sqrt2, 1-\sqrt2 ¦ x = 1 ± √2 ‖ 1 + \sqrt2 ¦ -1 \pm \sqrt2
\emptyset ‖ \{\} ¦ \varnothing ‖ 0 ¦ \{0\}
[0, 1) ‖ \left[0,1\right) ¦ 0 \le x < 1 ¦ x \in [0, 1) ‖ [0, 1] ¦ (0, 1) ¦ (0, 1] ¦ 0, 1
(-\infty, 1] \cup (4, \infty) ‖ (4, \infty) \cup (-\infty, 1] ¦ x \le 1 \text{ or } x > 4 ‖ (-\infty, 1) \cup (4, \infty) ¦ (4, \infty) ¦ \mathbb{R}
\begin{pmatrix} 1 & 2 \\ 3 & 4 \end{pmatrix} ‖ \begin{bmatrix}1&2\\3&4\end{bmatrix} ¦ [[1, 2], [3, 4]] ¦ \begin{pmatrix} 1.0 & 2 \\ 3 & 4 \\ \end{pmatrix} ‖ \begin{pmatrix} 1 & 3 \\ 2 & 4 \end{pmatrix} ¦ (1, 2, 3, 4) ¦ \begin{vmatrix}1&2\\3&4\end{vmatrix}
\begin{pmatrix} 1/2 \\ -1 \end{pmatrix} ‖ \begin{pmatrix} \frac12 \\ -1 \end{pmatrix} ¦ (0.5, -1) ‖ \begin{pmatrix} -1 \\ 1/2 \end{pmatrix} ¦ \begin{pmatrix} 1/2 & -1 \end{pmatrix}
B ‖ (B) ¦ \text{B} ¦ \textbf{(B)} ¦ B) ¦ b ¦ \text{(B) } 42 ‖ C ¦ B or C ¦ A, B ¦ not B ¦ AB ¦ (B) or (C)
\text{otter} ‖ otter ¦ Otter ¦ \text{an otter} ‖ retto ¦ otter or seal or mink ¦ not otter ¦ ott ¦ otters
No ‖ no ¦ \text{No} ¦ NO. ‖ on ¦ Yes ¦ yes or no ¦ not
New York ‖ \text{new york} ‖ York ¦ York New
4:30 \text{ p.m.} ‖ 4:30 PM ¦ 4:30\text{ p.m.} ‖ 4:30 \text{ a.m.} ¦ 4:03 PM
101_2 ‖ 101_{2} ‖ 101 ¦ 101_3
"""


def _pairs():
    for line in _TABLE.strip().splitlines():
        reference, right, wrong = line.split(" ‖ ")
        yield from ((reference, answer, True) for answer in right.split(" ¦ "))
        yield from ((reference, answer, False) for answer in wrong.split(" ¦ "))


PAIRS = list(_pairs())
