# micromamba create -f environment.yml && micromamba activate fymdn
# Then: make figures ENV=active, make test ENV=active
name: fymdn
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pytorch-cpu=2.13.0
  - emcee
  - hatchling
  - hypothesis
  - iminuit
  - import-linter
  - jupyterlab
  - lazy-loader
  - make
  - matplotlib-base
  - mypy
  - nbval
  - numpy>=2.2
  - openpyxl
  - pandas
  - papermill
  - pip
  - pooch
  - pytest
  - pytest-xdist
  - python-build
  - pyyaml
  - ruff
  - scikit-learn
  - scipy
  - seaborn-base
  - tqdm
  - types-pyyaml
  - pip:
      - endf
      - --editable .[benchmark]
