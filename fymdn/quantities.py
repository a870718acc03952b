"""The registry of measured quantities. A new one takes an entry here, and its forward function."""

from dataclasses import dataclass

PRE_NEUTRON, POST_NEUTRON = STAGES = ("pre-neutron", "post-neutron")
# A detector blurs the masses. The others resolve them: a separator before the delayed neutrons
# are emitted, and radiochemistry (chain and cumulative yields) after.
DETECTOR, SEPARATOR, RADIOCHEMISTRY = INSTRUMENTS = ("detector", "separator", "radiochemistry")
# The parts of the model. Each has its own ways to err in a measurement.
OF_MASSES, OF_NEUTRONS, OF_ENERGIES, OF_CHARGES = PARTS = (
    "masses",
    "neutrons",
    "kinetic energy",
    "charge",
)

YIELD = "yield"
MEAN_HEAVY, MEAN_LIGHT = "mean_heavy_mass", "mean_light_mass"
PEAK_HEAVY, PEAK_LIGHT, WIDTH = "peak_heavy_mass", "peak_light_mass", "width"
NEUTRONS, PAIR_NEUTRONS, NUBAR = "neutrons", "pair_neutrons", "nubar"
TKE, TKE_WIDTH, MEAN_TKE = "tke", "tke_width", "mean_tke"
ELEMENT_YIELD, MEAN_CHARGE = "element_yield", "mean_charge"
INDEPENDENT_YIELD, FRACTIONAL_YIELD = "independent_yield", "fractional_yield"
CUMULATIVE_YIELD, FRACTIONAL_CUMULATIVE = "cumulative_yield", "fractional_cumulative_yield"
ISOMERIC_RATIO, YIELD_RATIO, R_VALUE = "isomeric_ratio", "yield_ratio", "r_value"
NUBAR_RATIO = "nubar_ratio"
RATIOS = (ISOMERIC_RATIO, YIELD_RATIO, R_VALUE, NUBAR_RATIO)
# What the yield of a nuclide becomes when it is divided by that of its mass.
SHARES = {INDEPENDENT_YIELD: FRACTIONAL_YIELD, YIELD: FRACTIONAL_CUMULATIVE}

PER_FISSION, SHARE = "per fission", "of the isobar"
LEAST_TKE_MEV = 125  # one fragment's energy stays below it, and any curve of the pair's exceeds it
USUAL_TKE_WIDTHS_MEV = (4, 16)  # above any error of a mean, and below any variance


@dataclass(frozen=True)
class Quantity:
    """
    Attributes:
        label: Its name in a sentence, and on an axis.
        axes: The columns of the table that it depends on, beside the neutron energy.
        part: One of PARTS. An experiment gets a verdict for each.
        forward: What an experiment would report: a function of `evaluation.experiments.forward`.
            A ratio with none is fitted as its numerator, by way of `experiments.standards`.
        exfor: A pattern for the product, branch and parameter of its EXFOR codes.
        stage: That of its masses, unless the data say otherwise.
        column: The one that holds its value.
        possible: Beyond these lie placeholders for empty bins, and misplaced decimal points.
        errors: For a single number with no unstated noise: what stands in for a missing error,
            and what is added to any.
        widths: For a mean: the usual standard deviations of what it is the mean of.
    """

    label: str
    unit: str
    axes: tuple[str, ...]
    part: str
    forward: str
    exfor: str = ""
    stage: str = PRE_NEUTRON
    column: str = "yield"
    possible: tuple[float, float] | None = None
    errors: tuple[float, float] | None = None
    widths: tuple[float, float] | None = None

    @property
    def of_masses(self) -> bool:
        """Whether it is of the masses or their neutrons, which every evaluation has."""
        return self.part in (OF_MASSES, OF_NEUTRONS)


def _moment(label: str, forward: str, errors: tuple[float, float], exfor: str = "") -> Quantity:
    return Quantity(label, "u", (), OF_MASSES, forward, exfor, column="mass", errors=errors)


_MASS, _CHARGE, _NUCLIDE = ("mass",), ("charge",), ("mass", "charge")
_NAMED = r"ELEM/MASS|(?P<charge>\d+)-[A-Z]+-(?P<mass>\d+)(-(?P<state>G|M[1-3]?))?"
# A most probable mass is read off a broad, noisy top. The other moments are averages.
_OF_A_MEAN, _OF_A_TOP = (0.2, 0.05), (1.5, 1.5)

# One code may stand for several quantities. The reader then tells them apart by their values.
# fmt: off
QUANTITIES = {
    YIELD: Quantity("Y(A)", PER_FISSION, _MASS, OF_MASSES, "masses:yields", rf"MASS,(PRE|SEC|CHN|CUM|IND),FY|ELEM/MASS,CHN,FY|({_NAMED}),CUM,FY"),
    # Of a nuclide that only part of its chain passes through. Screening takes these out of Y(A).
    CUMULATIVE_YIELD: Quantity("cumulative yield", PER_FISSION, _NUCLIDE, OF_MASSES, "masses:yields", stage=POST_NEUTRON),
    MEAN_HEAVY: _moment("mean heavy mass", "masses:mean_heavy", _OF_A_MEAN, r",PRE,AP"),
    MEAN_LIGHT: _moment("mean light mass", "masses:mean_light", _OF_A_MEAN),
    PEAK_HEAVY: _moment("most probable heavy mass", "masses:peak_heavy", _OF_A_TOP),
    PEAK_LIGHT: _moment("most probable light mass", "masses:peak_light", _OF_A_TOP),
    WIDTH: _moment("peak width", "masses:width", _OF_A_MEAN),

    # Prompt neutrons: from a fragment, from it and its partner, or from a whole fission.
    NEUTRONS: Quantity("ν(A)", "neutrons", _MASS, OF_NEUTRONS, "neutrons:of_a_fragment", r"MASS,((PRE/)?PR(/FRG)?)?,NU", widths=(0.7, 2)),
    PAIR_NEUTRONS: Quantity("ν(A) of the pair", "neutrons", _MASS, OF_NEUTRONS, "neutrons:of_a_pair", widths=(0.7, 2)),
    NUBAR: Quantity("mean neutron number", "neutrons", (), OF_NEUTRONS, "neutrons:of_a_fission", r",PR,NU", errors=(0.1, 0.01)),

    # The mean and the standard deviation of the pair's energy. Older entries give no branch.
    TKE: Quantity("TKE(A)", "MeV", _MASS, OF_ENERGIES, "energies:mean", r"MASS,(PRE)?,KE", possible=(100, 260), widths=USUAL_TKE_WIDTHS_MEV),
    TKE_WIDTH: Quantity("TKE width", "MeV", _MASS, OF_ENERGIES, "energies:width", possible=(2, 25)),
    MEAN_TKE: Quantity("mean TKE", "MeV", (), OF_ENERGIES, "energies:mean", r",(PRE)?,AKE", possible=(120, 260)),

    ELEMENT_YIELD: Quantity("Y(Z)", PER_FISSION, _CHARGE, OF_CHARGES, "charges:elements", r"ELEM,CHG,FY"),
    MEAN_CHARGE: Quantity("mean charge", "charges", _MASS, OF_CHARGES, "charges:ratio", r"MASS,(SEC)?,ZP", POST_NEUTRON, widths=(0.35, 1)),
    INDEPENDENT_YIELD: Quantity("independent yield", PER_FISSION, _NUCLIDE, OF_CHARGES, "charges:independent", rf"({_NAMED}),IND,FY", POST_NEUTRON),
    FRACTIONAL_YIELD: Quantity("fractional yield", SHARE, _NUCLIDE, OF_CHARGES, "charges:fractional", stage=POST_NEUTRON),
    FRACTIONAL_CUMULATIVE: Quantity("fractional cumulative yield", SHARE, _NUCLIDE, OF_CHARGES, "charges:ratio", stage=POST_NEUTRON),

    # A row's yield over the one that its `denominator_*` columns name. An R-value is that ratio
    # between two masses, over the same ratio in another reaction or at another energy.
    ISOMERIC_RATIO: Quantity("isomeric ratio", "", _NUCLIDE, OF_CHARGES, "charges:ratio", stage=POST_NEUTRON),
    YIELD_RATIO: Quantity("yield ratio", "", _MASS, OF_MASSES, "", stage=POST_NEUTRON),
    R_VALUE: Quantity("R-value", "", _MASS, OF_MASSES, "", stage=POST_NEUTRON),
    NUBAR_RATIO: Quantity("ratio of mean neutron numbers", "", (), OF_NEUTRONS, ""),
}
# fmt: on


def _having(**attributes: str) -> tuple[str, ...]:
    return tuple(
        name
        for name, quantity in QUANTITIES.items()
        if all(getattr(quantity, key) == value for key, value in attributes.items())
    )


MOMENTS = _having(column="mass")
MULTIPLICITIES, KINETIC, CHARGES = (_having(part=part) for part in PARTS[1:])
ENERGIES_AND_CHARGES = (*KINETIC, *CHARGES)
BY_ISOBAR = _having(stage=POST_NEUTRON)
BY_ELEMENT = tuple(name for name, own in QUANTITIES.items() if "charge" in own.axes)
MASSLESS = tuple(name for name, own in QUANTITIES.items() if "mass" not in (*own.axes, own.column))
