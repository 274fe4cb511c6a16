-- Format 2. A step names the Agent Zero profile of the agent that took it: see `Names.agent`.
ALTER TABLE steps ADD COLUMN agent TEXT;
