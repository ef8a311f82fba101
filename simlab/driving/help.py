"""What the commands are. It is apart, so that `--help` loads no session."""

HELP = """\
X is a ref from the screen (e3), a label, or a target in braces: {label: Delete, row: Ada Park}.
Put it in "quotes" when more follows it.
  tap X | double X | hold X     type [X] TEXT | secret X NAME     set X VALUE
  scroll [up|down|left|right|X]     swipe DIRECTION [X]     alert BUTTON
  back | home | press BUTTON     launch APP | open_url URL     wait X | visible X | absent X
  Any step of a task file, such as:  read: {from: Total, into: n}
  look [ids]         read the screen again, with `ids` showing every id
  read [REF]         the uncut text of the screen, or of one element
  screenshot FILE    save the screen as a PNG
  logs               the app's log and, after a crash, its cause
  network [N]        the app's requests, or one with its headers and bodies
  save FILE          save the steps so far as a task; checks at the end become its checks"""
