# These run on the virtual phone's built-in apps, which are not iOS. `steps` are the reference solution.
name: settings-switch
app: com.apple.Preferences
tags: [not-ios, short]
apps: com.apple.Preferences
goal: In Settings, turn on ${switch}, under ${pane}. Change nothing else.
draw:
  pane, switch: [[Camera, Grid], [Camera, Level], [Battery, Low Power Mode], [Wi-Fi, Auto-Join Hotspot]]
steps:
  - tap: ${pane}
  - set: {target: "${switch}", to: on}
check:
  - state: {is: {"${switch}": on}, others: unchanged}
---
name: settings-switch-far-down
app: com.apple.Preferences
tags: [not-ios, short]
apps: com.apple.Preferences
goal: In Settings, turn on Low Power Mode and ${switch}. Change nothing else.
draw:
  pane, switch: [[iCloud, iCloud Backup], [Game Center, Nearby Players], [Developer, Show Touches]]
steps:
  - tap: Battery
  - set: {target: Low Power Mode, to: on}
  - press: back
  - tap: ${pane}
  - set: {target: "${switch}", to: on}
check:
  - state: {is: {"${switch}": on, Low Power Mode: on}, others: unchanged}
---
name: settings-switch-nested
app: com.apple.Preferences
tags: [not-ios, short]
apps: com.apple.Preferences
goal: In Settings, turn on ${switch}. Change nothing else.
draw:
  outer, pane, switch:
    - [Accessibility, Display & Text Size, Bold Text]
    - [Accessibility, Display & Text Size, Increase Contrast]
    - [Accessibility, Motion, Reduce Motion]
    - [General, Keyboard, Smart Punctuation]
steps:
  - tap: ${outer}
  - tap: ${pane}
  - set: {target: "${switch}", to: on}
check:
  - state: {is: {"${switch}": on}, others: unchanged}
---
name: settings-switch-off
app: com.apple.Preferences
tags: [not-ios, one-step]
apps: com.apple.Preferences
goal: Turn off ${switch}, and leave the other switches as they are.
draw:
  switch: [Grid, Level, Mirror Front Camera]
setup:
  - tap: Camera
  - set: {target: Grid, to: on}
  - set: {target: Level, to: on}
  - set: {target: Mirror Front Camera, to: on}
steps:
  - set: {target: "${switch}", to: off}
check:
  - state: {is: {"${switch}": off}, others: unchanged}
---
name: settings-two-panes
app: com.apple.Preferences
tags: [not-ios, long]
apps: com.apple.Preferences
goal: In Settings, turn on both ${one} and ${other}. Change nothing else.
draw:
  one: [Battery Percentage, Low Power Mode]
  other: [Do Not Disturb, Share Across Devices]
steps:
  - tap: Battery
  - set: {target: "${one}", to: on}
  - press: back
  - tap: Focus
  - set: {target: "${other}", to: on}
check:
  - state: {is: {"${one}": on}, others: unchanged, ignore: "${other}"}
  - state: {is: {"${other}": on}}
---
name: settings-stepper
app: com.apple.Preferences
tags: [not-ios, short]
apps: com.apple.Preferences
goal: Set the Daily Limit of Screen Time to ${hours}. Change nothing else.
draw:
  hours: [4, 5, 6, 7]
steps:
  - tap: Screen Time
  - set: {target: Daily Limit, to: "${hours}"}
check:
  - state: {is: {Daily Limit: "${hours}"}, others: unchanged}
---
name: settings-picker
app: com.apple.Preferences
tags: [not-ios, short]
apps: com.apple.Preferences
goal: Under Display & Brightness, set Auto-Lock to ${time}. Change nothing else.
draw:
  time: [3 minutes, 4 minutes, 5 minutes, Never]
steps:
  - tap: Display & Brightness
  - set: {target: Auto-Lock, to: "${time}"}
check:
  - state: {is: {Auto-Lock: "${time}"}, others: unchanged}
---
name: settings-rename-phone
app: com.apple.Preferences
tags: [not-ios, short]
apps: com.apple.Preferences
goal: Change this phone's name to "${name}". Change nothing else.
draw:
  name: [Test bench, Kitchen phone, Spare 7, Front desk]
steps:
  - tap: General
  - tap: About
  - type: {into: Name, text: "${name}", clear: true}
check:
  - state: {is: {Name: "${name}"}, others: unchanged}
