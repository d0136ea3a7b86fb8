from watchline.cli import main

main()
