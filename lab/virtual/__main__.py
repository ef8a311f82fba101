import gc

gc.disable()  # Imports leave no garbage, and looking for it takes a tenth of the start.
from lab.virtual.command import main  # noqa: E402

gc.freeze()
gc.enable()
raise SystemExit(main())
