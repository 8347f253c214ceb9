import sys

from calview.cli.main import main

sys.exit(main())
