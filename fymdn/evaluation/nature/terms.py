"""Every way in which nature may depart from the systematics. docs/model.md has the equations."""

from dataclasses import replace

import numpy as np

from fymdn import decay
from fymdn.evaluation.inference.terms import APART, GAUSSIAN, SHARED, SYSTEM, Term
from fymdn.evaluation.nature.bases import Basis
from fymdn.evaluation.nature.systematics import MEMBERS, MODES, TRENDS
from fymdn.physics.chances import MOST_CHANCES
from fymdn.physics.charge import most_probable_charge
from fymdn.quantities import OF_CHARGES, OF_ENERGIES, OF_MASSES, OF_NEUTRONS
from fymdn.reactions import Reaction

ONE, _VALLEY, _TREND = Basis("constant"), Basis("valley"), Basis("trend", count=len(TRENDS))
_POSITION, _WIDTH = (Basis(kind, floor=1e-8) for kind in ("shift", "blur"))
_STRUCTURE = "shell damping, asymmetric modes"
BROAD = Basis("bumps", stop=60, spacing=6)
SMOOTH = Basis("bumps", stop=56, spacing=4, growth=0.7)
ACROSS, SAW = Basis("bumps", "mass", 70, 170, 10), Basis("bumps", "mass", 76, 166, 5)
_TAILS = Basis("bumps", stop=65, spacing=5, growth=0.3, floor=1e-7)
_DRIFT = Basis("bumps", stop=56, spacing=4, growth=0.35, floor=5e-5)
_SHELLS = Basis("bumps", "heavy mass", 122, 158, 1.5, 0.6, growth=0.2, times=_STRUCTURE)
_EACH_PAIR = Basis("bumps", "heavy mass", 116, 166, 1, 0.1, 0.2, 1e-6, _STRUCTURE)
# The masses and neutrons are measured at more energies than the rest, and have more knots.
_KNOTS_MEV, _FEWER_KNOTS_MEV = (0, 1, 2.2, 3.7, 5.5, 8, 12, 16, 20), (0, 1, 2.5, 5.5, 10, 20)
# Beyond these charges from Zp, and these masses, no isomer is made directly in any amount.
_MADE_CHARGES, _MADE_MASSES = 3.5, range(76, 158)


def constant(times: str) -> Basis:
    return Basis("constant", times=times)


def distance(spacing: float, times: str = "one", growth: float = 0.0) -> Basis:
    return Basis("bumps", stop=48, spacing=spacing, times=times, growth=growth)


def _heavy(spacing: float, times: str = "one") -> Basis:
    """Shells sit at one heavy mass in every nucleus."""
    return Basis("bumps", "heavy mass", 118, 166, spacing, times=times)


def _each(first: int, last: int) -> Basis:
    """A coefficient for each whole number, as nuclear structure has."""
    return Basis("bumps", "mass", first, last, 1, 0.1, times="shell damping")


def _modes(times: str = "one") -> Basis:
    return Basis("each", count=len(MODES), times=times)


def _remote(basis: Basis, share: float = 4.0) -> Basis:
    """Light thorium nears the turn to symmetric fission, and changes fast from mass to mass."""
    return replace(basis, remote=share)


def _walk(of: str, name: str, acts_on: str, basis: Basis, size: float, unit: str) -> Term:
    walking = replace(
        basis, knots_mev=_KNOTS_MEV if of in (OF_MASSES, OF_NEUTRONS) else _FEWER_KNOTS_MEV
    )
    return Term(
        SYSTEM, of, f"{name} with energy", acts_on, walking, size, f"{unit} a √MeV", tail=APART
    )


# fmt: off
# Units of "log Y" are quoted on the peak.
TERMS = (
    Term(SHARED, OF_MASSES, "shells", "log Y", _SHELLS, 0.05, "log Y"),
    # This stays the first of a system's terms, since all reactions draw it alike.
    Term(SYSTEM, OF_MASSES, "ensemble", "log Y", Basis("ensemble", count=MEMBERS, remote=1.0), 1.0, "the members' spread"),
    Term(SYSTEM, OF_MASSES, "shift", "log Y", _remote(_POSITION), 0.2, "u"),
    Term(SYSTEM, OF_MASSES, "width", "log Y", _remote(_WIDTH), 1.6, "u²"),
    Term(SYSTEM, OF_MASSES, "valley", "log Y", _remote(_VALLEY), 0.25, "log weight"),
    Term(SYSTEM, OF_MASSES, "broad", "log Y", BROAD, 0.025, "log Y"),
    Term(SYSTEM, OF_MASSES, "smooth", "log Y", _remote(SMOOTH), 0.017, "log Y"),
    # Strong fine structure says nothing of a nucleus's far tails, nor either of its overall shape.
    Term(SYSTEM, OF_MASSES, "tails", "log Y", _TAILS, 0.03, "log Y", tail=APART),
    Term(SYSTEM, OF_MASSES, "fine", "log Y", _remote(_EACH_PAIR, 1.5), 0.045, "log Y", tail=APART),
    Term(SYSTEM, OF_MASSES, "chances", "log shares", Basis("each", count=MOST_CHANCES), 0.3, "log P", False),
    _walk(OF_MASSES, "shift", "log Y", _POSITION, 0.1, "u"),
    _walk(OF_MASSES, "width", "log Y", _WIDTH, 0.7, "u²"),
    _walk(OF_MASSES, "valley", "log Y", _VALLEY, 0.15, "log weight"),
    _walk(OF_MASSES, "smooth", "log Y", _DRIFT, 0.02, "log Y"),

    Term(SHARED, OF_NEUTRONS, "trend", "neutrons", _TREND, 0.07, "neutrons", False),
    Term(SHARED, OF_NEUTRONS, "sawtooth", "neutrons", SAW, 0.2, "neutrons", False),
    Term(SHARED, OF_NEUTRONS, "heating", "neutrons", replace(ACROSS, times="heat"), 0.2, "neutrons", False),
    Term(SHARED, OF_NEUTRONS, "products", "log favour", _each(72, 160), 0.05, "log P"),
    Term(SYSTEM, OF_NEUTRONS, "neutrons", "neutrons", ONE, 0.03, "neutrons"),
    Term(SYSTEM, OF_NEUTRONS, "sawtooth", "neutrons", SAW, 0.14, "neutrons"),
    Term(SYSTEM, OF_NEUTRONS, "products", "log favour", _each(78, 156), 0.04, "log P", tail=APART),
    _walk(OF_NEUTRONS, "neutrons", "neutrons", ONE, 0.02, "neutrons"),

    Term(SHARED, OF_ENERGIES, "trend", "TKE", _TREND, 0.7, "MeV", False),
    Term(SHARED, OF_ENERGIES, "balance", "share of the balance", ONE, 0.5, "MeV a MeV", False),
    Term(SHARED, OF_ENERGIES, "cooling", "TKE", constant("charge and heat"), 1.5, "MeV", False),
    Term(SHARED, OF_ENERGIES, "shells", "TKE", _heavy(4), 2.0, "MeV", False),
    Term(SHARED, OF_ENERGIES, "shells with heat", "TKE", _heavy(8, "heat"), 1.0, "MeV", False),
    Term(SHARED, OF_ENERGIES, "shells with mass", "TKE", _heavy(8, "mass"), 0.7, "MeV", False),
    Term(SHARED, OF_ENERGIES, "shells with charge", "TKE", _heavy(8, "charge"), 0.7, "MeV", False),
    Term(SHARED, OF_ENERGIES, "modes", "TKE of a mode", _modes(), 4.0, "MeV", False),
    Term(SHARED, OF_ENERGIES, "modes with heat", "TKE of a mode", _modes("heat"), 1.5, "MeV", False),
    Term(SHARED, OF_ENERGIES, "modes with charge", "TKE of a mode", _modes("charge"), 1.5, "MeV", False),
    Term(SHARED, OF_ENERGIES, "width trend", "log TKE width", _TREND, 0.08, "log σ", False),
    Term(SHARED, OF_ENERGIES, "width shape", "log TKE width", _heavy(8), 0.1, "log σ", False),
    Term(SHARED, OF_ENERGIES, "mode widths", "log TKE width of a mode", _modes(), 0.15, "log σ", False),
    Term(SYSTEM, OF_ENERGIES, "level", "TKE", ONE, 0.7, "MeV"),
    Term(SYSTEM, OF_ENERGIES, "smooth", "TKE", distance(4), 0.5, "MeV"),
    Term(SYSTEM, OF_ENERGIES, "flanks", "TKE", distance(4, "flanks"), 3.0, "MeV"),
    Term(SYSTEM, OF_ENERGIES, "modes", "TKE of a mode", _modes(), 1.2, "MeV"),
    Term(SYSTEM, OF_ENERGIES, "width", "log TKE width", ONE, 0.04, "log σ"),
    Term(SYSTEM, OF_ENERGIES, "width shape", "log TKE width", distance(8), 0.04, "log σ"),
    _walk(OF_ENERGIES, "level", "TKE", ONE, 0.2, "MeV"),
    # With heavy tails a rare mode would follow one experiment's drift without limit.
    replace(_walk(OF_ENERGIES, "modes", "TKE of a mode", _modes(), 0.4, "MeV"), tail=GAUSSIAN),

    Term(SHARED, OF_CHARGES, "polarisation", "polarisation", _heavy(3), 0.15, "charges", False),
    Term(SHARED, OF_CHARGES, "polarisation level", "polarisation", ONE, 0.15, "charges", False),
    Term(SHARED, OF_CHARGES, "polarisation trend", "polarisation", _TREND, 0.06, "charges", False),
    Term(SHARED, OF_CHARGES, "width", "log charge width", _heavy(6), 0.1, "log σ", False),
    Term(SHARED, OF_CHARGES, "width level", "log charge width", ONE, 0.15, "log σ", False),
    Term(SHARED, OF_CHARGES, "width trend", "log charge width", _TREND, 0.06, "log σ", False),
    Term(SHARED, OF_CHARGES, "pairing", "log pairing", ONE, 0.4, "log δ", False),
    Term(SHARED, OF_CHARGES, "pairing shape", "log pairing", _heavy(5), 0.4, "log δ", False),
    Term(SHARED, OF_CHARGES, "pairing with fissility", "log pairing", constant("fissility"), 0.3, "log δ", False),
    Term(SHARED, OF_CHARGES, "pairing with heat", "log pairing", constant("heat"), 0.5, "log δ", False),
    Term(SHARED, OF_CHARGES, "light pairing", "light pairing", distance(8, "shell damping"), 0.12, "δ", False),
    Term(SHARED, OF_CHARGES, "tin", "tin shell", constant("shell damping"), 0.5, "log weight", False),
    Term(SHARED, OF_CHARGES, "neutron pairing", "favour", Basis("parity", times="shell damping"), 0.1, "ΔP / P", False),
    Term(SHARED, OF_CHARGES, "neutron shells", "favour", _each(46, 96), 0.1, "ΔP / P"),
    Term(SHARED, OF_CHARGES, "heavy tail", "log tail of a heavy charge", _heavy(3), 0.1, "log σ", False),
    Term(SHARED, OF_CHARGES, "light tail", "log tail of a light charge", _heavy(3), 0.1, "log σ", False),
    Term(SHARED, OF_CHARGES, "shielded level", "log shielded", ONE, 1.0, "log Y a charge²", False),
    Term(SHARED, OF_CHARGES, "shielded with heat", "log shielded", constant("heat"), 0.5, "log Y a charge²", False),
    Term(SHARED, OF_CHARGES, "shielded", "log shielded", Basis("bumps", "mass", 78, 156, 2, 0.5), 1.0, "log Y a charge²", False),
    Term(SHARED, OF_CHARGES, "spin", "log spin", Basis("bumps", "mass", 76, 156, 16), 0.2, "log J", False),
    Term(SHARED, OF_CHARGES, "spin with heat", "log spin", constant("heat"), 0.1, "log J", False),
    Term(SYSTEM, OF_CHARGES, "heavy tail", "log tail of a heavy charge", distance(4), 0.08, "log σ", False),
    Term(SYSTEM, OF_CHARGES, "light tail", "log tail of a light charge", distance(4), 0.08, "log σ", False),
    Term(SYSTEM, OF_CHARGES, "shielded", "log shielded", Basis("bumps", "mass", 80, 155, 5, 0.5), 0.6, "log Y a charge²", False),
    Term(SYSTEM, OF_CHARGES, "spin", "log spin", Basis("bumps", "mass", 84, 148, 16), 0.06, "log J"),
    Term(SYSTEM, OF_CHARGES, "polarisation", "polarisation", ONE, 0.05, "charges"),
    Term(SYSTEM, OF_CHARGES, "smooth", "polarisation", distance(3), 0.06, "charges"),
    Term(SYSTEM, OF_CHARGES, "flanks", "polarisation", distance(4, "flanks"), 0.15, "charges"),
    Term(SYSTEM, OF_CHARGES, "width", "log charge width", ONE, 0.05, "log σ"),
    Term(SYSTEM, OF_CHARGES, "pairing", "log pairing", ONE, 0.2, "log δ"),
    Term(SYSTEM, OF_CHARGES, "light pairing", "light pairing", distance(8, "shell damping"), 0.04, "δ"),
    _walk(OF_CHARGES, "polarisation", "polarisation", ONE, 0.03, "charges"),
    _walk(OF_CHARGES, "width", "log charge width", ONE, 0.03, "log σ"),
)
# fmt: on


def of_isomers() -> Term:
    """A state's own structure makes it take more or less than its spin says, in any fission."""
    library = decay.library()
    own = library.states[library.split]
    usual = most_probable_charge(Reaction.parse("Pu-239(n,f)"), 0.0, own["mass"])
    made = (np.abs(own["charge"] - usual) < _MADE_CHARGES) & np.isin(own["mass"], _MADE_MASSES)
    nuclides = tuple(np.unique((1000 * own["charge"] + own["mass"])[made]).tolist())
    basis = Basis("nuclides", nuclides=nuclides)
    return Term(SHARED, OF_CHARGES, "isomers", "log spin of a nuclide", basis, 0.3, "log J", False)
