# Phil Chen sits next to Philip Chen. A target is a whole label, so only one of them can match.
name: delete-contact
app: com.apple.MobileAddressBook
goal: Delete the contact ${who}
inputs: {who: Phil Chen}
steps:
  - type: {into: Search, text: Phil}
  - tap: ${who}
  - tap: Delete Contact
  - alert: Delete Contact
check:
  - visible: Phil Baker
  - absent: ${who}
