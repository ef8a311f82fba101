# These run on the virtual phone's built-in apps, which are not iOS. `steps` are the reference solution.
name: gallery-pick-a-row
app: dev.simlab.gallery
tags: [not-ios, short]
apps: dev.simlab.gallery
goal: In Long List, select Row ${row}. Change nothing else.
draw:
  row: [37, 58, 76, 94]
steps:
  - tap: Long List
  - scroll: {until: "Row ${row}"}
  - tap: Row ${row}
check:
  - state: {is: {Selected: "Row ${row}"}, others: unchanged}
---
name: gallery-answer-a-sheet
app: dev.simlab.gallery
tags: [not-ios, short]
apps: dev.simlab.gallery
goal: Under Alerts, show the sheet and choose ${choice}. Change nothing else.
draw:
  choice: [Copy, Print]
steps:
  - tap: Alerts
  - tap: Show Sheet
  - alert: ${choice}
check:
  - state: {is: {Result: "${choice}"}, others: unchanged}
---
name: gallery-fill-a-prompt
app: dev.simlab.gallery
tags: [not-ios, short]
apps: dev.simlab.gallery
goal: Under Alerts, show the prompt and confirm the new name "${name}". Change nothing else.
draw:
  name: [Holiday, Receipts, Draft two]
steps:
  - tap: Alerts
  - tap: Show Prompt
  - type: {into: New Name, text: "${name}"}
  - alert: OK
check:
  - state: {is: {Result: "${name}"}, others: unchanged}
---
name: gallery-long-press
app: dev.simlab.gallery
tags: [not-ios, short]
apps: dev.simlab.gallery
goal: Under Gestures, hold the row Hold Me and choose ${choice}. Change nothing else.
draw:
  choice, result: [[Copy, Copied], [Share, Shared]]
steps:
  - tap: Gestures
  - tap: {label: Hold Me, hold: 1}
  - tap: ${choice}
check:
  - state: {is: {Result: "${result}"}, others: unchanged}
---
name: gallery-masked-field
app: dev.simlab.gallery
tags: [not-ios, one-step]
apps: dev.simlab.gallery
goal: Enter ${digits} as the Phone Number. Change nothing else.
draw:
  digits, shown: [[2025550143, (202) 555-0143], [3125550178, (312) 555-0178], [6175550119, (617) 555-0119]]
setup:
  - tap: Text Input
steps:
  - type: {into: {label: Phone Number, role: field}, text: "${digits}"}
check:
  - state: {is: {Phone Number: "${shown}"}, others: unchanged}
---
name: gallery-three-controls
app: dev.simlab.gallery
tags: [not-ios, long]
apps: dev.simlab.gallery
goal: Under Controls, turn on Notifications, set Quantity to ${count} and Hour to ${hour}. Change nothing else.
draw:
  count: [3, 4, 5]
  hour: [2 o’clock, 8 o’clock, 11 o’clock]
steps:
  - tap: Controls
  - set: {target: Notifications, to: on}
  - set: {target: Quantity, to: "${count}"}
  - set: {target: Hour, to: "${hour}"}
check:
  - state: {is: {Notifications: on}, others: unchanged, ignore: [Quantity, Hour]}
  - state: {is: {Quantity: "${count}"}}
  - state: {is: {Hour: "${hour}"}}
