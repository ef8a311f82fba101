# The tasks of release-0.2.db.gz. With simlab 0.2.0 and SIMLAB_REDACTION_KEY=the-key-of-the-old-recordings:
#   simlab run release-0.2.yaml -j 1; simlab export BATCH --to release-0.2.db; gzip -9n release-0.2.db
# release-0.3.db.gz holds `typing` and `crash`, as 0.3.0 recorded them.
name: typing
app: com.apple.MobileAddressBook
steps:
  - type: {into: Search, text: Phil}
  - tap: Phil Chen
  - {tap: Delete Contact, screen: Phil Chen}
  - alert: Delete Contact
check:
  - visible: Phil Baker
  - absent: Phil Chen
---
name: scrolling
app: com.apple.MobileAddressBook
steps:
  - absent: {label: Nobody Here, scroll: true}
  - scroll: {until: Ben Novak}
  - tap: Ben Novak
check:
  - visible: ben.novak@example.com
---
name: failure
app: dev.simlab.gallery
timeout: 0
steps:
  - clipboard: Tea
  - clipboard: {}
  - tap: People
  - tap: Nowhere
---
name: crash
app: dev.simlab.gallery
steps:
  - tap: Advanced
  - tap: Storage
  - set: {target: Compress Index, to: on}
  - tap: Rebuild
---
name: interruption
app: dev.simlab.gallery
interruptions: [{when: "Save changes?", then: {alert: Cancel}}]
steps:
  - tap: Alerts
  - tap: Show Alert
  - tap: Gallery
check:
  - visible: People
---
name: refs
timeout: 0.5
app: dev.simlab.gallery
steps:
  - tap: {ref: e4, screen: 31e2aa0a40}
  - drag: {from: {ref: e9, screen: d2eff10c6b}, to: {ref: e13, screen: d2eff10c6b}}
  - tap: Gallery
  - tap: {ref: e7, screen: 31e2aa0a40}
  - tap: {ref: e6, screen: ec842d2180}
check:
  - absent: Phil Chen
  - visible: Philip Chen
