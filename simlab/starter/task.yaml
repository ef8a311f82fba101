# yaml-language-server: $schema=../.simlab/task.schema.json
# Run it with `simlab run tasks/`, then look at it with `simlab show last`.

name: bold-text
app: com.apple.Preferences       # A bundle id.
# install: ../build/My.app       # Your own simulator build, with --on apple.
goal: Turn on Bold Text          # What a model is told. The script agent takes the steps below.

inputs:                          # Used as ${pane}. Override with --input pane=VALUE.
  pane: Display & Text Size
# secrets: [demo-password]       # From SIMLAB_SECRET_DEMO_PASSWORD or the keyring.

steps:                           # A target is a whole label or id. `simlab shell` shows what is there.
  - tap: Accessibility
  - tap: ${pane}
  - set: {target: Bold Text, to: on}
  # - type: {into: Password, secret: demo-password}
  # - scroll: {until: Developer}
  # - tap: {label: Delete, row: Ada Park}

judge:                           # After a relaunch, the way to where the checks are read,
  - tap: Accessibility           # wherever a model left the screen.
  - tap: ${pane}

check:                           # Only checks give `passed`.
  - value: {of: Bold Text, is: on}
