"""Problems from engineering and textbooks, as people type them, with default settings.

    python benchmarks/problems.py [--only WORD ...] [--cpu]

Each must end in a certificate that the checker confirms, or, if it is one of those that are refused, in a
message that says what to change. The exit code is 1 if any ends otherwise.
"""

import argparse
import sys
import time

import numpy as np
import sympy
from scipy import special

import constructive as cn


def case(f, eps, where=(), /, **domain):
    return {"f": f, "eps": eps, "domain": domain, "where": where}


def tyre(slip):
    """Pacejka's formula, in newtons."""
    B, C, D, E = 10, 1.9, 4000, 0.97
    return D * np.sin(C * np.arctan(B * slip - E * (B * slip - np.arctan(B * slip))))


def option(S, T, sigma):
    """A European call, struck at 100, with interest at 5%."""
    d = (np.log(S / 100) + (0.05 + sigma**2 / 2) * T) / (sigma * np.sqrt(T))
    return S * special.ndtr(d) - 100 * np.exp(-0.05 * T) * special.ndtr(d - sigma * np.sqrt(T))


def transistor(Vgs, Vds):
    """The square law of a MOSFET, in milliamperes."""
    drive = np.maximum(Vgs - 0.7, 0)
    v = np.minimum(Vds, drive)
    return 2 * (drive * v - v**2 / 2) * (1 + 0.02 * Vds)


def beam():
    """The deflection under a point load, in millimetres."""
    x = sympy.Symbol("x")
    return sympy.Piecewise((x * (27 - 4 * x**2), x <= sympy.Rational(3, 2)), ((3 - x) * (27 - 4 * (3 - x) ** 2), True))


PROBLEMS = {
    "thermistor": case("1/(1.129e-3 + 2.341e-4*ln(R) + 8.775e-8*ln(R)^3) - 273.15", 0.01, R=(100, 300e3)),
    "vapour pressure": case("10^(8.07131 - 1730.63/(233.426 + T))", 0.01, T=(1, 100)),
    "diode": case("1e-12*(exp(V/0.02585) - 1)", 1e-6, V=(-5, 0.65)),
    "black body": case("3.7418e-16/(λ^5*(exp(1.4388e-2/(λ*5778)) - 1))", 1e10, λ=(100e-9, 3e-6)),
    "heat capacity": case("x^2*exp(x)/(exp(x) - 1)^2", 1e-6, x=(0, 20)),
    "langevin": case("coth(x) - 1/x", 1e-5, x=(-10, 10)),
    "double slit": case("(sin(pi*u)/(pi*u))^2*cos(4*pi*u)^2", 1e-3, u=(-3, 3)),
    "aerofoil": case("0.6*(0.2969√x − 0.1260x − 0.3516x² + 0.2843x³ − 0.1015x⁴)", 1e-5, x=(0, 1)),
    "tank": case("acos(1 - h) - (1 - h)*sqrt(2h - h^2)", 1e-4, h=(0, 2)),
    "binary entropy": case("-p*log2(p) - (1-p)*log2(1-p)", 1e-4, p=(0, 1)),
    "low-pass": case("-10*log10(1 + (f/1000)^4)", 0.01, f=(0, 1e6)),
    "srgb": case(lambda c: np.maximum(np.minimum(12.92 * c, 0.04045), 1.055 * c ** (1 / 2.4) - 0.055), 1e-3, c=(0, 1)),
    "tyre": case(tyre, 1, slip=(-1, 1)),
    "fan table": case(lambda T: np.interp(T, [20, 40, 60, 75, 90], [0, 600, 1200, 2400, 3000]), 5, T=(0, 100)),
    "beam": case(beam(), 1e-3, x=(0, 3)),
    "gate of a neuron": case("0.1*(V + 40)/(1 - exp(-(V + 40)/10))", 1e-4, V=(-100, 50)),
    "pipe friction": case("0.25/log10(k/3.7 + 5.74/Re^0.9)^2", 1e-4, Re=(5000, 1e8), k=(1e-6, 0.05)),
    "resonance": case("1/sqrt((1 - r²)² + (2ζ r)²)", 0.02, r=(0, 3), ζ=(0.1, 1)),
    "step response": case("1 - exp(-z*t)*sin(sqrt(1 - z^2)*t + acos(z))/sqrt(1 - z^2)", 1e-3, t=(0, 15), z=(0.2, 0.9)),
    "transistor": case(transistor, 0.02, Vgs=(0, 3.3), Vds=(0, 3.3)),
    "mean temperature difference": case("(a - b)/ln(a/b)", 0.01, "a >= b + 1", a=(5, 100), b=(5, 100)),
    "cylinder flow": case(
        ["1 - (x^2 - y^2)/(x^2 + y^2)^2", "-2x*y/(x^2 + y^2)^2"], 0.02, "x^2 + y^2 >= 1", x=(-3, 3), y=(-3, 3)
    ),
    "contact pressure": case("1200*sqrt(1 - x^2/4 - y^2)", 60, "x^2/4 + y^2 <= 1", x=(-2, 2), y=(-1, 1)),
    "orifice": case("0.61*A*sqrt(2*dp/998)", 1e-5, A=(1e-5, 1e-4), dp=(0, 5e5)),
    "von mises": case("sqrt(s1^2 - s1*s2 + s2^2)", 2, s1=(-250, 250), s2=(-250, 250)),
    "pendulum": case(["omega", "-9.81*sin(theta) - 0.2*omega*|omega|"], 0.01, theta=("-pi", "pi"), omega=(-8, 8)),
    "lorenz": case(["10(y - x)", "x(28 - z) - y", "x*y - 8z/3"], 0.01, x=(-20, 20), y=(-30, 30), z=(0, 50)),
    "call option": case(option, 0.05, S=(60, 140), T=(0.1, 2), sigma=(0.1, 0.5)),
    "mixing entropy": case("-x*ln(x) - y*ln(y) - (1-x-y)*ln(1-x-y)", 0.01, "x + y <= 1", x=(0, 1), y=(0, 1)),
    "reaction rate": case("1e7*exp(-6e4/(8.314*T))*A*B^0.5", 0.002, T=(300, 400), A=(0, 2), B=(0.1, 2)),
    "arm": case(
        ["0.4cos(a) + 0.3cos(a+b) + 0.1cos(a+b+c)", "0.4sin(a) + 0.3sin(a+b) + 0.1sin(a+b+c)"],
        1e-3,
        a=("-pi", "pi"),
        b=(-2, 2),
        c=(-2, 2),
    ),
    "convection": case("0.023*Re^0.8*Pr^0.4*k/D", 200, Re=(1e4, 1e5), Pr=(2, 10), k=(0.55, 0.68), D=(0.02, 0.05)),
    "actuator": case("clip(2.5*err + 0.1*D, -10, 10)", 0.05, err=(-5, 5), D=(-20, 20)),
    "cantilever": case(
        "4*F*L^3/(E*b*h^3)", 1e-4, F=(500, 1000), L=(0.8, 1.2), E=(190e9, 210e9), b=(0.04, 0.06), h=(0.04, 0.06)
    ),
    "projectile": case(
        "v*cos(a)*(v*sin(a) + sqrt((v*sin(a))^2 + 2g*h))/g + w*v*sin(a)/g",
        0.2,
        v=(10, 30),
        a=("pi/12", "pi/3"),
        h=(0, 10),
        g=(9.78, 9.83),
        w=(-3, 3),
    ),
}
REFUSED = {
    "coulomb friction": case(lambda v: 0.3 * np.sign(v) + 0.1 * v, 0.01, v=(-1, 1)),
    "lorentz factor": case("1/sqrt(1 - v^2/299792458^2)", 0.01, v=(0, 299792458)),
    "forgotten constant": case("R*T/(V - 4.3e-5) - 0.364/V^2", 100, T=(300, 400), V=(1e-3, 1e-2)),
    "heading": case("atan2(y, x)", 0.01, x=(-1, 1), y=(-1, 1)),
    "bessel": case(lambda x: special.j0(x), 0.01, x=(0, 10)),
    "too many digits": case("101325*(1 - 2.25577e-5*h)^5.25588", 1e-12, h=(0, 11000)),
    "equal temperatures": case("(a - b)/ln(a/b)", 0.01, a=(5, 100), b=(5, 100)),
    "heat at time zero": case("erfc(x/(2*sqrt(1e-5*t)))", 0.01, x=(0, 0.1), t=(0, 600)),
    "saturated control": case(
        "clip(2.5*err + 0.8*I + 0.1*D + ff, -10, 10)", 0.05, err=(-5, 5), I=(-5, 5), D=(-20, 20), ff=(-2, 2)
    ),
}


def run(name, problem, clock):
    """Print the problem's row, and say whether it ended as it should."""
    start = clock()
    try:
        cert = cn.approximate(**problem)
    except (cn.InputError, cn.NotReached) as error:
        neurons, build, check, expected = "", clock() - start, "", name in REFUSED
        result = f"{type(error).__name__}: {str(error).splitlines()[0]}"
    else:
        neurons, build = cert.network.neurons, clock() - start
        result = cert.check(timeout=120).status
        check, expected = f"{clock() - start - build:.2f}", result == "proved" and name in PROBLEMS
    cells = [name, len(problem["domain"]), f"{problem['eps']:g}", neurons, f"{build:.2f}", check, result]
    print("|", " | ".join(str(cell).replace("|", r"\|") for cell in cells), "|", flush=True)
    return expected


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", nargs="+", default=[""], help="words in the problems' names")
    parser.add_argument("--cpu", action="store_true", help="this process's CPU time, without the checker's workers")
    options = parser.parse_args()
    clock = time.process_time if options.cpu else time.perf_counter
    cn.approximate("x", 0.1).check()  # the imports belong to no problem
    print("| Problem | Variables | ε | Neurons | Build, s | Check, s | Result |\n" + "|---" * 7 + "|")
    chosen = {name: p for name, p in (PROBLEMS | REFUSED).items() if any(word in name for word in options.only)}
    failed = [name for name, problem in chosen.items() if not run(name, problem, clock)]
    if failed:
        sys.exit(f"did not end as expected: {', '.join(failed)}")


if __name__ == "__main__":
    main()
