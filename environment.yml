# In the checkout: conda env create -f environment.yml && conda activate loopbook
name: loopbook
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - filelock>=3.13
  - ipykernel>=7
  - ipython>=9
  - ipywidgets>=8.1
  - jinja2>=3.1
  - jsonschema>=4.18,<4.25
  - jupyter_core>=5
  - jupyter_server>=2
  - jupyterlab>=4.4
  - jupytext>=1.17
  - lazy-loader>=0.4
  - markdown-it-py>=3
  - matplotlib-base>=3.9
  - nbclient>=0.10
  - nbconvert>=7
  - nbformat>=5.10
  - nbgrader>=0.9.5
  - nbval>=0.11
  - packaging>=23
  - psutil>=6
  - pydantic>=2.9
  - pydyf>=0.11
  - pypdf>=6
  - pytest>=9
  - python-dateutil>=2.9
  - python-dotenv>=1
  - referencing>=0.30
  - rich>=13
  - ruff>=0.15
  - sqlalchemy>=2.1
  - traitlets>=5
  - typer>=0.16
  - uvicorn>=0.31
  - pip
  - pip:
      # conda-forge can be a major version behind with these.
      - httpx2>=2
      - langgraph>=1.3,<2
      - mcp>=2.4,<3
      - openai>=3,<4
      - --editable .[test]
