site_name: skstruct
site_description: Structured prediction with any structure and any features, at compiled speed
use_directory_urls: false  # so that the pages also open as plain files
hooks: [docs/hooks.py]
exclude_docs: |
  hooks.py
  __pycache__/

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: index.md
  - Gallery: gallery.md
  - Guides:
      - Entities from raw text: entities.md
      - A treebank: treebank.md
      - Label sets for text: label-sets.md
      - A structured loss in PyTorch: pytorch.md
      - A structure of your own: tutorial.md
      - Deployment: deployment.md
      - With scikit-learn, spaCy and others: ecosystem.md
      - Coming from CRFsuite: crfsuite.md
      - Coming from PyStruct: pystruct.md
  - Reference:
      - Models:
          - Tags, label sets, shared options: estimators.md
          - Constraints on tags: constraints.md
          - Spans: spans.md
          - Parsing: parsing.md
          - Annotator: annotator.md
          - Strings to strings: transducer.md
          - Graphs and images: graphs.md
          - Matching: matching.md
          - Pretrained encoders: encoders.md
      - Structures:
          - Sets, trees, DAGs, your own: structures.md
          - Clustering and coreference: partitions.md
          - Segments, spans and alignments: charts.md
          - Scores that you already have: given.md
      - Training:
          - Objectives and searches: objectives.md
          - Partial labels: partial.md
          - Confidence and guarantees: guarantees.md
          - Long runs: long-runs.md
          - Several machines: clusters.md
      - Command line: cli.md
      - File formats: formats.md
      - Python API: api.md
      - Limits: limits.md
      - Benchmarks: benchmarks.md
      - Glossary: glossary.md
  - Theory and design:
      - The paper's theory: theory.md
      - The paper's experiment: experiment.md
      - Architecture: engine.md

theme:
  name: material
  font: false  # web fonts would come from another host
  palette:
    primary: teal
    accent: deep orange
  features: [content.code.copy, navigation.footer, navigation.sections, toc.follow]
extra_css: [style.css]

markdown_extensions:
  - def_list
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            extensions: [docs/hooks.py]
            docstring_style: null
            filters: public
            heading_level: 3
            line_length: 2000  # style.css wraps signatures, which needs no formatter
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_attribute_values: false
            show_bases: false
            show_if_no_docstring: true
            show_labels: false
            show_root_toc_entry: false
            show_source: false
