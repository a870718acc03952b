"""Lines for CGMF's data files. One describes a compound nucleus at first chance, to 20 MeV."""
