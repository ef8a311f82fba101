# One session for each row of inputs:
#   simlab run examples/contacts --inputs examples/contacts/people.csv
name: open-card
app: com.apple.MobileAddressBook
goal: Open the card of ${who}
inputs: {who: Ada Park, email: ada.park@example.com}
steps:
  - type: {into: Search, text: "${who}"}
  - tap: {label: "${who}", role: cell}
check:
  - visible: ${email}
