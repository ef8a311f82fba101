# Phil Chen sits next to Philip Chen. A target is a whole label, so only one of them can match.
name: delete-contact
app: com.apple.MobileAddressBook
goal: Delete the contact ${first} ${last}
inputs: {first: Phil, last: Chen}
steps:
  - type: {into: Search, text: "${first}"}
  - tap: ${first} ${last}
  - tap: Delete Contact
  - alert: Delete Contact
check:
  - state: {rows: contacts, where: {first: "${first}", last: "${last}"}, count: 0, others: unchanged}
