site_name: Muslin
site_dir: build/site
# The built pages then open straight from the disk.
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false
validation:
  omitted_files: warn
  anchors: warn
  unrecognized_links: warn
hooks: [scripts/docs_hooks.py]
markdown_extensions: [tables, fenced_code, {toc: {permalink: true, toc_depth: 2}}]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            show_root_heading: true
            show_source: false
            show_if_no_docstring: true
            show_signature_annotations: true
            separate_signature: true
            members_order: source
            filters: ["!^_"]
nav:
  - index.md
  - Tutorials: [tutorial-shop.md, tutorial-lab.md]
  - Garments: [flatten.md, flatten-training.md, garment-search.md]
  - Drapes: [drapes.md, drape-photos.md, report.md, fit.md, fill.md, fabric-search.md, simulation.md, scanning.md]
  - Libraries: [search.md, products.md, serve.md, api.md]
  - Your own models: [training.md, pairs.md, evaluation.md, pix2pix.md]
  - Reference: [reference.md, commands.md, python.md, batches.md]
  - About: [benchmarks.md, papers.md, architecture.md, contributing.md]
