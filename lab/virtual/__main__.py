from lab.virtual.command import main

raise SystemExit(main())
