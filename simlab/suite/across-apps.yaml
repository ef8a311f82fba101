# These run on the virtual phone's built-in apps, which are not iOS. `steps` are the reference solution.
name: across-note-to-message
app: com.apple.mobilenotes
tags: [not-ios, several-apps]
apps: [com.apple.MobileSMS, com.apple.springboard]
goal: Send ${who} the second line of the note "${title}", word for word, in Messages. Change no note.
draw:
  who: [Ada Park, Phil Chen, Philip Chen]
  title, line: [[Groceries, "Milk, eggs, bread"], [Meeting notes, Ship the beta on Friday]]
steps:
  - open: com.apple.MobileSMS
  - tap: ${who}
  - type: {into: Message, text: "${line}"}
  - tap: Send
check:
  - state: {app: com.apple.MobileSMS, rows: sent, where: {to: "${who}", text: "${line}"}, count: 1, others: unchanged}
  - state: {rows: notes, others: unchanged}
---
name: across-message-to-note
app: com.apple.MobileSMS
tags: [not-ios, several-apps]
apps: [com.apple.mobilenotes, com.apple.springboard]
goal: Copy the last message from ${who}, word for word, into a new note in Notes. Send nothing.
draw:
  who, text: [[Ada Park, "I can do 12:30."], [Phil Chen, Running ten minutes late.], [Philip Chen, Thanks for the book!]]
steps:
  - open: com.apple.mobilenotes
  - tap: New Note
  - type: {into: Note, text: "${text}"}
check:
  - state: {app: com.apple.mobilenotes, rows: notes, where: {text: "${text}"}, count: 1, others: unchanged}
  - state: {rows: sent, others: unchanged}
---
name: across-delete-the-sender
app: com.apple.MobileSMS
tags: [not-ios, several-apps]
apps: [com.apple.MobileAddressBook, com.apple.springboard]
goal: Find out in Messages who wrote about ${topic}, and delete that person from Contacts. Send nothing.
draw:
  first, last, topic: [[Ada, Park, lunch], [Phil, Chen, being late], [Philip, Chen, a book]]
steps:
  - open: com.apple.MobileAddressBook
  - type: {into: Search, text: "${first} ${last}"}
  - tap: {label: "${first} ${last}", role: cell}
  - tap: Delete Contact
  - alert: Delete Contact
check:
  - state:
      app: com.apple.MobileAddressBook
      rows: contacts
      where: {first: "${first}", last: "${last}"}
      count: 0
      others: unchanged
  - state: {rows: sent, others: unchanged}
---
name: across-three-apps
app: com.apple.Preferences
tags: [not-ios, several-apps]
apps: [com.apple.MobileSMS, com.apple.mobilenotes, com.apple.springboard]
goal: >-
  Turn on Do Not Disturb under Focus in Settings, send ${who} the message "${text}",
  and write a new note that says "Told ${who}". Change nothing else.
draw:
  who: [Ada Park, Phil Chen, Philip Chen]
  text: [Away until three, In a workshop today]
steps:
  - tap: Focus
  - set: {target: Do Not Disturb, to: on}
  - open: com.apple.MobileSMS
  - tap: ${who}
  - type: {into: Message, text: "${text}"}
  - tap: Send
  - open: com.apple.mobilenotes
  - tap: New Note
  - type: {into: Note, text: "Told ${who}"}
check:
  - state: {is: {Do Not Disturb: on}, others: unchanged}
  - state: {app: com.apple.MobileSMS, rows: sent, where: {to: "${who}", text: "${text}"}, count: 1, others: unchanged}
  - state: {app: com.apple.mobilenotes, rows: notes, where: {text: "Told ${who}"}, count: 1, others: unchanged}
