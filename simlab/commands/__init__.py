"""One module for each group of commands, listing them in `commands`.

`simlab --help` imports them all, so each imports the lab only inside its functions.
"""
