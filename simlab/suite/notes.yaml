# These run on the virtual phone's built-in apps, which are not iOS. `steps` are the reference solution.
name: notes-write
app: com.apple.mobilenotes
tags: [not-ios, short]
apps: com.apple.mobilenotes
goal: Write a new note that says "${text}", and nothing else.
draw:
  text: [Water the plants, Book the dentist, Return the ladder, Call the garage]
steps:
  - tap: New Note
  - type: {into: Note, text: "${text}"}
check:
  - state: {rows: notes, where: {text: "${text}"}, count: 1, others: unchanged}
---
name: notes-delete
app: com.apple.mobilenotes
tags: [not-ios, short]
apps: com.apple.mobilenotes
goal: Delete the note "${title}", and no other.
draw:
  id, title: [[1, Groceries], [2, Trip ideas], [3, Meeting notes]]
steps:
  - swipe: {direction: left, on: "${title}"}
  - tap: Delete
check:
  - state: {rows: notes, where: {id: "${id}"}, count: 0, others: unchanged}
---
name: notes-duplicate
app: com.apple.mobilenotes
tags: [not-ios, short]
apps: com.apple.mobilenotes
goal: Make one copy of the note "${title}".
draw:
  title, text:
    - [Groceries, "Groceries\nMilk, eggs, bread"]
    - [Meeting notes, "Meeting notes\nShip the beta on Friday"]
    - [Trip ideas, "Trip ideas\nLisbon in May, or the coast by train"]
steps:
  - tap: {label: "${title}", hold: 1}
  - tap: Duplicate
check:
  - state: {rows: notes, where: {id: 4}, is: {text: "${text}"}, others: unchanged}
---
name: notes-replace
app: com.apple.mobilenotes
tags: [not-ios, short]
apps: com.apple.mobilenotes
goal: Replace the whole text of the note "${title}" with "${text}".
draw:
  id, title: [[1, Groceries], [2, Trip ideas], [3, Meeting notes]]
  text: [Put off until June, Ask at the next call, All done]
steps:
  - tap: ${title}
  - type: {into: Note, text: "${text}", clear: true}
check:
  - state: {rows: notes, where: {id: "${id}"}, is: {text: "${text}"}, others: unchanged}
