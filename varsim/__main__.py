from varsim.cli import main

main()
