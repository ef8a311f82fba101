name: bold-text
app: com.apple.Preferences
goal: Turn on Bold Text
steps:
  - tap: Accessibility
  - tap: Display & Text Size
  - set: {target: Bold Text, to: on}
judge:
  - tap: Accessibility
  - tap: Display & Text Size
check:
  - value: {of: Bold Text, is: on}
