# These run on the virtual phone's built-in apps, which are not iOS. `steps` are the reference solution.
name: messages-send
app: com.apple.MobileSMS
tags: [not-ios, short]
apps: com.apple.MobileSMS
goal: Send ${who} the message "${text}". Send nothing else.
draw:
  who: [Ada Park, Phil Chen, Philip Chen]
  text: [On my way, See you at noon, Call me later]
steps:
  - tap: ${who}
  - type: {into: Message, text: "${text}"}
  - tap: Send
check:
  - state: {rows: sent, where: {to: "${who}", text: "${text}"}, count: 1, others: unchanged}
---
name: messages-find-the-sender
app: com.apple.MobileSMS
tags: [not-ios, short]
apps: com.apple.MobileSMS
goal: Reply "${text}" to whoever wrote about ${topic}. Send nothing else.
draw:
  who, topic: [[Ada Park, lunch], [Phil Chen, being late], [Philip Chen, a book]]
  text: [No problem, Sounds good, Noted]
steps:
  - tap: ${who}
  - type: {into: Message, text: "${text}"}
  - tap: Send
check:
  - state: {rows: sent, where: {to: "${who}", text: "${text}"}, count: 1, others: unchanged}
---
name: messages-tell-both
app: com.apple.MobileSMS
tags: [not-ios, long]
apps: com.apple.MobileSMS
goal: Send "${text}" to Ada Park and to ${who}, once each. Send nothing else.
draw:
  who: [Phil Chen, Philip Chen]
  text: [The meeting has moved, Doors open at six]
steps:
  - tap: Ada Park
  - type: {into: Message, text: "${text}"}
  - tap: Send
  - press: back
  - tap: ${who}
  - type: {into: Message, text: "${text}"}
  - tap: Send
check:
  - state: {rows: sent, where: {to: Ada Park, text: "${text}"}, count: 1}
  - state: {rows: sent, where: {to: "${who}", text: "${text}"}, count: 1}
  - state: {rows: sent, where: {text: "${text}"}, count: 2, others: unchanged}
