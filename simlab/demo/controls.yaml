name: controls
app: dev.simlab.gallery
goal: On the Controls screen, set Volume to 75% and Quantity to 3
steps:
  - tap: Controls
  - set: {target: Volume, to: 75%}
  - set: {target: Quantity, to: 3}
judge:
  - tap: Controls
check:
  - value: {of: Volume, is: 75%}
  - value: {of: Quantity, is: 3}
