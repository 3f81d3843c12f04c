"""What each command says, as format-neutral blocks. One module a command, each with `page(result)`."""
