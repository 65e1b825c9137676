halocline completion fish | source
