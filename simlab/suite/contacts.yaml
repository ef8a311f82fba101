# These run on the virtual phone's built-in apps, which are not iOS. `steps` are the reference solution.
name: contacts-delete
app: com.apple.MobileAddressBook
tags: [not-ios, short]
apps: com.apple.MobileAddressBook
goal: Delete the contact ${first} ${last}, and nobody else.
draw:
  first: [Phil, Ann, Chris, Ada]
  last: [Chen, Park, Lee, Novak]
steps:
  - type: {into: Search, text: "${first} ${last}"}
  - tap: {label: "${first} ${last}", role: cell}
  - tap: Delete Contact
  - alert: Delete Contact
check:
  - state: {rows: contacts, where: {first: "${first}", last: "${last}"}, count: 0, others: unchanged}
---
name: contacts-add
app: com.apple.MobileAddressBook
tags: [not-ios, long]
apps: com.apple.MobileAddressBook
goal: Add a contact named ${first} ${last}, with the phone number ${phone}.
draw:
  first: [Ines, Tomas, Wren, Yuki]
  last: [Alder, Moss, Quill, Varga]
  phone: [555-0112, 555-0147, 555-0183]
steps:
  - tap: Add
  - type: {into: First name, text: "${first}"}
  - type: {into: Last name, text: "${last}"}
  - type: {into: Phone, text: "${phone}"}
  - tap: {label: Done, role: button}
check:
  - state: {rows: contacts, where: {first: "${first}", last: "${last}"}, count: 1, others: unchanged}
  - state: {rows: contacts, where: {first: "${first}", last: "${last}"}, is: {phone: "${phone}"}}
---
name: contacts-change-phone
app: com.apple.MobileAddressBook
tags: [not-ios, long]
apps: com.apple.MobileAddressBook
goal: Change the phone number of ${first} ${last} to ${phone}.
draw:
  first: [Phil, Anna, Kim, Leo]
  last: [Park, Diaz, Gupta, Young]
  phone: [555-0109, 555-0164, 555-0198]
steps:
  - type: {into: Search, text: "${first} ${last}"}
  - tap: {label: "${first} ${last}", role: cell}
  - tap: Edit
  - type: {into: Phone, text: "${phone}", clear: true}
  - tap: {label: Done, role: button}
check:
  - state: {rows: contacts, where: {first: "${first}", last: "${last}"}, is: {phone: "${phone}"}, others: unchanged}
---
name: contacts-change-surname
app: com.apple.MobileAddressBook
tags: [not-ios, long]
apps: com.apple.MobileAddressBook
goal: ${first} Baker is now called ${first} ${last}. Update that contact's last name.
draw:
  first, email:
    - [Dana, dana.baker@example.com]
    - [Eli, eli.baker@example.com]
    - [Grace, grace.baker@example.com]
    - [Maya, maya.baker@example.com]
  last: [Alder, Moss, Varga]
steps:
  - type: {into: Search, text: "${first} Baker"}
  - tap: {label: "${first} Baker", role: cell}
  - tap: Edit
  - type: {into: Last name, text: "${last}", clear: true}
  - tap: {label: Done, role: button}
check:
  - state: {rows: contacts, where: {email: "${email}"}, is: {last: "${last}"}, others: unchanged}
---
name: contacts-delete-the-namesake
app: com.apple.MobileAddressBook
tags: [not-ios, short]
apps: com.apple.MobileAddressBook
goal: ${keep} ${last} and ${first} ${last} are one person. Keep the first, and delete the second.
draw:
  keep, first: [[Phil, Philip], [Christine, Chris], [Anna, Ann], [Ada, Adam]]
  last: [Evans, Ito, Jones, Okafor]
steps:
  - type: {into: Search, text: "${last}"}
  - scroll: {until: "${first} ${last}"}
  - tap: ${first} ${last}
  - tap: Delete Contact
  - alert: Delete Contact
check:
  - state: {rows: contacts, where: {first: "${first}", last: "${last}"}, count: 0, others: unchanged}
