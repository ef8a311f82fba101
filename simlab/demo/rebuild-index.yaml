# This one fails, because the app has a bug: it crashes when it rebuilds a compressed index.
name: rebuild-index
app: dev.simlab.gallery
goal: Turn on Compress Index under Advanced > Storage, then rebuild the index
steps:
  - tap: Advanced
  - tap: Storage
  - set: {target: Compress Index, to: on}
  - tap: Rebuild
check:
  - visible: Index rebuilt
