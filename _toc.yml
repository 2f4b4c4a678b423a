format: jb-book
root: index
parts:
  - caption: Foundations
    chapters:
      - file: notebooks/00_game
      - file: notebooks/01_corpus
      - file: notebooks/02_normalization
      - file: notebooks/03_hmm
      - file: notebooks/04_evaluation
  - caption: Gray, Movellan and Sejnowski
    chapters:
      - file: notebooks/05_global_bases
      - file: notebooks/06_local_filters
      - file: notebooks/07_stepwise_selection
      - file: notebooks/08_local_vs_global
  - caption: Zhang and Yao
    chapters:
      - file: notebooks/09_gabor
      - file: notebooks/10_boosting
      - file: notebooks/11_baselines
  - caption: Onwards
    chapters:
      - file: notebooks/12_beyond
      - file: notebooks/13_report
      - file: notebooks/14_your_recordings
      - file: book/booth
      - file: notebooks/15_sentences
      - file: notebooks/16_capstone
  - caption: The papers and the terms
    chapters:
      - file: book/paper_index
      - file: book/departures
      - file: book/notation
      - file: book/glossary
      - file: book/bibliography
  - caption: Using the book
    chapters:
      - file: book/getting_started
      - file: book/teaching
      - file: book/project
      - file: book/data
      - file: book/commands
      - file: book/experiments
      - file: book/sentences
      - file: book/model_files
      - file: book/parameters
      - file: book/api
      - file: book/performance
      - file: book/build
      - file: book/contributing
