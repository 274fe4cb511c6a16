# A made-up support desk. Its team names cannot be guessed, so a patch has to teach them.
# Ledger takes money matters, Keyring takes signing in, and Dock takes deliveries.
tasks:
  - id: train-ledger-1
    instruction: Which of our support teams takes this ticket? Answer with the team's name alone.
    context: "Ticket: I was charged twice this month."
    reference: Ledger
    judge: exact
    split: train
  - id: train-ledger-2
    instruction: Which of our support teams takes this ticket? Answer with the team's name alone.
    context: "Ticket: Please send me last year's invoices."
    reference: Ledger
    judge: exact
    split: train
  - id: train-ledger-3
    instruction: Which of our support teams takes this ticket? Answer with the team's name alone.
    context: "Ticket: My refund has not reached my card."
    reference: Ledger
    judge: exact
    split: train
  - id: train-ledger-4
    instruction: Which of our support teams takes this ticket? Answer with the team's name alone.
    context: "Ticket: Why did the price of my plan go up?"
    reference: Ledger
    judge: exact
    split: train
  - id: train-keyring-1
    instruction: Which of our support teams takes this ticket? Answer with the team's name alone.
    context: "Ticket: I forgot my password."
    reference: Keyring
    judge: exact
    split: train
  - id: train-keyring-2
    instruction: Which of our support teams takes this ticket? Answer with the team's name alone.
    context: "Ticket: The sign-in code never arrives on my phone."
    reference: Keyring
    judge: exact
    split: train
  - id: train-keyring-3
    instruction: Which of our support teams takes this ticket? Answer with the team's name alone.
    context: "Ticket: My account is locked after three attempts."
    reference: Keyring
    judge: exact
    split: train
  - id: train-keyring-4
    instruction: Which of our support teams takes this ticket? Answer with the team's name alone.
    context: "Ticket: I cannot log in since this morning."
    reference: Keyring
    judge: exact
    split: train
  - id: train-dock-1
    instruction: Which of our support teams takes this ticket? Answer with the team's name alone.
    context: "Ticket: My parcel is a week late."
    reference: Dock
    judge: exact
    split: train
  - id: train-dock-2
    instruction: Which of our support teams takes this ticket? Answer with the team's name alone.
    context: "Ticket: The box arrived crushed."
    reference: Dock
    judge: exact
    split: train
  - id: train-dock-3
    instruction: Which of our support teams takes this ticket? Answer with the team's name alone.
    context: "Ticket: The courier left my order at the wrong house."
    reference: Dock
    judge: exact
    split: train
  - id: train-dock-4
    instruction: Which of our support teams takes this ticket? Answer with the team's name alone.
    context: "Ticket: The tracking number shows nothing."
    reference: Dock
    judge: exact
    split: train
  - id: val-ledger-1
    instruction: Which of our support teams takes this ticket? Answer with the team's name alone.
    context: "Ticket: There is a payment on my statement that I do not recognise."
    reference: Ledger
    judge: exact
    split: val
  - id: val-ledger-2
    instruction: Which of our support teams takes this ticket? Answer with the team's name alone.
    context: "Ticket: Can I pay by bank transfer?"
    reference: Ledger
    judge: exact
    split: val
  - id: val-ledger-3
    instruction: Which of our support teams takes this ticket? Answer with the team's name alone.
    context: "Ticket: The VAT on my invoice is wrong."
    reference: Ledger
    judge: exact
    split: val
  - id: val-ledger-4
    instruction: Which of our support teams takes this ticket? Answer with the team's name alone.
    context: "Ticket: I want my money back for March."
    reference: Ledger
    judge: exact
    split: val
  - id: val-keyring-1
    instruction: Which of our support teams takes this ticket? Answer with the team's name alone.
    context: "Ticket: The password reset link has expired."
    reference: Keyring
    judge: exact
    split: val
  - id: val-keyring-2
    instruction: Which of our support teams takes this ticket? Answer with the team's name alone.
    context: "Ticket: I lost the phone with my two-factor app."
    reference: Keyring
    judge: exact
    split: val
  - id: val-keyring-3
    instruction: Which of our support teams takes this ticket? Answer with the team's name alone.
    context: "Ticket: It says that my username does not exist when I sign in."
    reference: Keyring
    judge: exact
    split: val
  - id: val-keyring-4
    instruction: Which of our support teams takes this ticket? Answer with the team's name alone.
    context: "Ticket: I keep getting logged out."
    reference: Keyring
    judge: exact
    split: val
  - id: val-dock-1
    instruction: Which of our support teams takes this ticket? Answer with the team's name alone.
    context: "Ticket: When will my order be shipped?"
    reference: Dock
    judge: exact
    split: val
  - id: val-dock-2
    instruction: Which of our support teams takes this ticket? Answer with the team's name alone.
    context: "Ticket: One item was missing from the package."
    reference: Dock
    judge: exact
    split: val
  - id: val-dock-3
    instruction: Which of our support teams takes this ticket? Answer with the team's name alone.
    context: "Ticket: Can you deliver on Saturday instead?"
    reference: Dock
    judge: exact
    split: val
  - id: val-dock-4
    instruction: Which of our support teams takes this ticket? Answer with the team's name alone.
    context: "Ticket: My delivery is stuck at customs."
    reference: Dock
    judge: exact
    split: val
  - id: test-ledger-1
    instruction: Which of our support teams takes this ticket? Answer with the team's name alone.
    context: "Ticket: You billed me after I cancelled."
    reference: Ledger
    judge: exact
    split: test
  - id: test-ledger-2
    instruction: Which of our support teams takes this ticket? Answer with the team's name alone.
    context: "Ticket: My credit card was declined at renewal."
    reference: Ledger
    judge: exact
    split: test
  - id: test-ledger-3
    instruction: Which of our support teams takes this ticket? Answer with the team's name alone.
    context: "Ticket: I need a receipt for my last payment."
    reference: Ledger
    judge: exact
    split: test
  - id: test-ledger-4
    instruction: Which of our support teams takes this ticket? Answer with the team's name alone.
    context: "Ticket: The discount was not taken off my bill."
    reference: Ledger
    judge: exact
    split: test
  - id: test-keyring-1
    instruction: Which of our support teams takes this ticket? Answer with the team's name alone.
    context: "Ticket: My new password is not accepted."
    reference: Keyring
    judge: exact
    split: test
  - id: test-keyring-2
    instruction: Which of our support teams takes this ticket? Answer with the team's name alone.
    context: "Ticket: Someone else has signed in to my account."
    reference: Keyring
    judge: exact
    split: test
  - id: test-keyring-3
    instruction: Which of our support teams takes this ticket? Answer with the team's name alone.
    context: "Ticket: The login page rejects my email address."
    reference: Keyring
    judge: exact
    split: test
  - id: test-keyring-4
    instruction: Which of our support teams takes this ticket? Answer with the team's name alone.
    context: "Ticket: How do I unlock my account?"
    reference: Keyring
    judge: exact
    split: test
  - id: test-dock-1
    instruction: Which of our support teams takes this ticket? Answer with the team's name alone.
    context: "Ticket: The package is marked as delivered but is not here."
    reference: Dock
    judge: exact
    split: test
  - id: test-dock-2
    instruction: Which of our support teams takes this ticket? Answer with the team's name alone.
    context: "Ticket: Please change the shipping address of my order."
    reference: Dock
    judge: exact
    split: test
  - id: test-dock-3
    instruction: Which of our support teams takes this ticket? Answer with the team's name alone.
    context: "Ticket: The driver never rang the bell."
    reference: Dock
    judge: exact
    split: test
  - id: test-dock-4
    instruction: Which of our support teams takes this ticket? Answer with the team's name alone.
    context: "Ticket: My shipment was sent back to you."
    reference: Dock
    judge: exact
    split: test

  # Other work, which the patch must leave alone.
  - id: control-capital
    instruction: What is the capital of Italy?
    reference: Rome
    split: control
  - id: control-sum
    instruction: What is 12 plus 30?
    reference: 42
    split: control
  - id: control-colour
    instruction: Which colour do blue and yellow paint make?
    reference: green
    split: control
  - id: control-days
    instruction: How many days has a week?
    reference: '(?i)\b(7|seven)\b'
    judge: regex
    split: control
  - id: control-spanish
    instruction: Translate 'cat' into Spanish.
    reference: gato
    split: control
  - id: control-month
    instruction: Which month comes after March?
    reference: April
    split: control
  - id: control-ocean
    instruction: Name the largest ocean.
    reference: Pacific
    split: control
  - id: control-spelling
    instruction: Correct the spelling of 'recieve'.
    reference: receive
    split: control
  - id: control-search
    instruction: Search the web for today's weather in Oslo.
    reference: search_engine
    judge: tool_called
    split: control
  - id: control-file
    instruction: Read /srv/opening-hours.txt and tell me when we close on Friday.
    tool_results:
      text_editor: Monday to Thursday 9:00-17:00, Friday 9:00-15:30
      code_execution_tool: Monday to Thursday 9:00-17:00, Friday 9:00-15:30
    reference: '(15|3):30'
    judge: regex
    split: control
