from rewardproof.cli import main

main()
