- id: ekstoken-terraform-check
  name: ekstoken terraform check
  description: Finds EKS tokens that a saved plan or the state would freeze. It needs ekstoken on PATH.
  entry: ekstoken terraform check
  language: system
  files: '(?i)\.(tf|tofu|hcl|tm)(\.json)?$'
  # A token may reach a provider from another file or module, so the whole repository is read.
  pass_filenames: false
