#!/usr/bin/env python
from citesift_site.cli.main import main

if __name__ == "__main__":
    main()
