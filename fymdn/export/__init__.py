"""Files to pass on: curves and draws, ENDF-6, input for CGMF and TALYS, sources, the report."""

from fymdn.export.cgmf.tkemodel import write_tkemodel
from fymdn.export.cgmf.yamodel import write_yamodel
from fymdn.export.endf import write_endf, write_products
from fymdn.export.report import write_html
from fymdn.export.sources import write_bibtex
from fymdn.export.tables import write_joint_covariance, write_table, write_yields
from fymdn.export.talys import write_talys

__all__ = [
    "write_bibtex",
    "write_endf",
    "write_html",
    "write_joint_covariance",
    "write_products",
    "write_table",
    "write_talys",
    "write_tkemodel",
    "write_yamodel",
    "write_yields",
]
