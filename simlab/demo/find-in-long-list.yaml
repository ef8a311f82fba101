name: find-in-long-list
app: com.apple.MobileAddressBook
goal: Open the card of Ben Novak
steps:
  - scroll: {until: Ben Novak}
  - tap: Ben Novak
check:
  - visible: ben.novak@example.com  # Checks see the real screen. The recording hides the address on it.
