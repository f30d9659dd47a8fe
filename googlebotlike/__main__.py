import sys

from googlebotlike.cli.main import main

sys.exit(main())
