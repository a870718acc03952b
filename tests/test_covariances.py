"""Covariances as people publish them."""

import numpy as np
import pandas as pd
import pytest
from made_up_tables import A, U, Y, reader, rows

import fymdn
from fymdn.readers import covariances, summary
from fymdn.table import correlation_of

PERCENT, FRACTION = "A Y dY\n" + rows("{a} {y} {e}"), "A Y dY/Y\n" + rows("{a} {f} 0.02")
BARE = rows("{a} {y}")
DISTANCE = np.abs(A[:, None] - A)
ROUGH, SMOOTH = 0.6**DISTANCE, np.exp(-0.5 * (DISTANCE / 4) ** 2)
ABSOLUTE = ROUGH * np.outer(0.02 * Y, 0.02 * Y)


@pytest.fixture
def read(tmp_path):
    def read_with(text, matrix, **options):
        if isinstance(matrix, str):
            (path := tmp_path / "matrix.txt").write_text(matrix)
            matrix = path
        return reader(tmp_path)(text, covariance=matrix, **options)

    return read_with


def written(matrix, form="{:.6e}", keep=lambda i: slice(None), label=""):
    return "".join(
        label.format(a=A[i], n=i + 1) + " ".join(map(form.format, line[keep(i)])) + "\n"
        for i, line in enumerate(matrix)
    )


FORMS = {
    "absolute": (PERCENT, written(ABSOLUTE), {}),
    "relative": (FRACTION, written(ROUGH * 4e-4), {}),
    "relative beside per cent": (PERCENT, ROUGH * 4e-4, {}),
    "per cent squared": (FRACTION, ROUGH * 4, {}),
    "correlations in per cent": (PERCENT, written(100 * ROUGH, "{:.0f}"), {}),
    "correlations per mille": (PERCENT, written(1000 * ROUGH, "{:.0f}"), {}),
    "lower triangle": (PERCENT, written(ROUGH, keep=lambda i: slice(i + 1), label="{a} "), {}),
    "upper triangle": (PERCENT, written(ROUGH, keep=lambda i: slice(i, None)), {}),
    "triangle of zeros": (PERCENT, np.tril(ROUGH), {}),
    "title and numbers": (
        PERCENT,
        "Table 3 Correlation matrix\n" + written(ROUGH, label="{n} "),
        {},
    ),
    "frame": (PERCENT, pd.DataFrame(ABSOLUTE, A, A), {}),
    "absolute alone": (BARE, ABSOLUTE, {}),
    "relative by its title": (BARE, "# relative covariance\n" + written(ROUGH * 4e-4), {}),
    "relative by argument": (BARE, ROUGH * 4e-4, {"covariance_unit": "relative"}),
}


@pytest.mark.parametrize(("text", "matrix", "options"), FORMS.values(), ids=FORMS)
def test_every_form_gives_the_same_errors(read, text, matrix, options):
    table = read(text, matrix, **options)
    np.testing.assert_allclose(table["uncertainty"], 2e-4 * Y, rtol=1e-4)
    np.testing.assert_allclose(correlation_of(table), ROUGH, atol=0.005)
    assert not fymdn.skipped(table)


@pytest.mark.parametrize(
    ("matrix", "form", "tolerance"),
    [
        (SMOOTH, "{:.3f}", 0.002),
        (SMOOTH, "{:.2f}", 0.02),
        (100 * SMOOTH, "{:.0f}", 0.02),
        (SMOOTH * np.outer(0.02 * Y, 0.02 * Y), "{:.2e}", 0.02),
        (SMOOTH * 4e-4, "{:.6f}", 0.005),
    ],
)
def test_a_rounded_matrix_is_repaired_and_says_so(read, matrix, form, tolerance):
    table = read(PERCENT, written(matrix, form))
    assert np.linalg.eigvalsh(correlation_of(table))[0] > -1e-12
    np.testing.assert_allclose(correlation_of(table), SMOOTH, atol=tolerance)
    np.testing.assert_allclose(table["uncertainty"], 2e-4 * Y, rtol=0.003)
    assert "rounding" in fymdn.skipped(table)[0]
    assert "rounding" in summary(table)[0]


def test_attach_records_its_repair(tmp_path):
    table = reader(tmp_path)(PERCENT)
    matrix = SMOOTH.round(2) * np.outer(2e-4 * Y, 2e-4 * Y)
    (note,) = fymdn.skipped(covariances.attach(table, matrix, np.ones(len(A)), "mine"))
    assert note.startswith("mine: rounding")


def changed(matrix, value):
    matrix = matrix.copy()
    matrix[3, 5] = matrix[5, 3] = value
    return matrix


WRONG = {
    "a slipped digit": (PERCENT, changed(SMOOTH.round(2), 0.78), "further below zero"),
    "above one": (PERCENT, changed(ROUGH, 1.5), "further below zero"),
    "not symmetric": (PERCENT, ROUGH + 0.1 * np.eye(len(A), k=1), "not symmetric"),
    "smaller than the errors": (PERCENT, ABSOLUTE / 4, "0.5 to 0.5 times"),
    "in another order": (PERCENT, ABSOLUTE[::-1, ::-1], "order of the rows"),
    "in another unit": (FRACTION, ABSOLUTE, "100 to 100 times"),
    "relative or not": (BARE, ROUGH * 4e-4, "is ambiguous.*covariance_unit="),
    "correlations alone": (BARE, 100 * ROUGH, "needs an uncertainty"),
    "other masses": (PERCENT, pd.DataFrame(ABSOLUTE, A + 1, A + 1), "not labelled"),
    "a short line": (PERCENT, written(ROUGH)[:-14], "line 42: 41 numbers, not 42"),
    "text among the rows": (PERCENT, written(ROUGH).replace("\n", "\nnext page\n", 1), "line 2"),
}


@pytest.mark.parametrize(("text", "matrix", "message"), WRONG.values(), ids=WRONG)
def test_a_matrix_that_does_not_fit(read, text, matrix, message):
    with pytest.raises(ValueError, match=message):
        read(text, matrix)


def test_a_matrix_may_add_systematic_errors(read):
    table = read(PERCENT, ABSOLUTE + 3 * np.outer(0.02 * Y, 0.02 * Y))
    np.testing.assert_allclose(table["uncertainty"], 4e-4 * Y)
    assert "errors 2 times the table's" in summary(table)[0]


def test_a_matrix_spans_energies_and_survives_a_csv(read, tmp_path):
    text = "En,A,Y (%),dY\n1,140,6,0.1\n1,141,5,0.1\n2,140,6,0.1\n"
    matrix = np.array([[1, 0.5, 0.3], [0.5, 1, 0.1], [0.3, 0.1, 1]])
    table = read(text, matrix, reaction=U)
    np.testing.assert_allclose(correlation_of(table), matrix)
    again = reader(tmp_path)(table[::-1].to_csv(), reaction=None)
    np.testing.assert_allclose(correlation_of(again), matrix[::-1, ::-1])
