package connect

type client struct {
	name, title string

	// aliases are in lower case, without punctuation.
	aliases []string

	// stdio is nil for a client that can't start a program.
	remote, stdio         func(Options) string
	remoteHint, stdioHint string
}

func clients() []client {
	const (
		setToken = "\nSet " + tokenVariable + " to an agent token where the client starts (`gatehouse token create` makes one)."
		runIt    = "Run this in a shell where " + tokenVariable + " holds an agent token (`gatehouse token create` makes one)."
		signIn   = "Enter this address under Settings, Connectors, Add custom connector.\n" +
			"A connector takes no agent token: it needs browser sign-in, and a public https address."
		cursorHint   = "Add this to .cursor/mcp.json, or to ~/.cursor/mcp.json for every project." + setToken
		vscodeHint   = "Add this to .vscode/mcp.json.\nVS Code asks for an agent token (`gatehouse token create` makes one)."
		windsurfHint = "Add this to ~/.config/devin/mcp_config.json, or in older versions ~/.codeium/windsurf/mcp_config.json." + setToken
		codexHint    = "Add this to ~/.codex/config.toml." + setToken
	)
	cursor := jsonFormat{secret: fromEnv, typedStdio: true}
	vscode := jsonFormat{secret: fromPrompt, typedStdio: true, typedRemote: true, prompts: true}
	windsurf := jsonFormat{secret: fromEnv, serverURL: true}
	return []client{
		{
			name: "claude-code", title: "Claude Code", aliases: []string{"claude"},
			remote: addRemote(claudeAdd), remoteHint: runIt,
			stdio: addStdio, stdioHint: runIt,
		},
		{
			name: "claude-desktop", title: "Claude Desktop",
			remote: address, remoteHint: signIn,
			stdio: jsonFormat{secret: placeholder}.stdio,
			stdioHint: "Add this to claude_desktop_config.json (Settings, Developer, Edit Config), and restart the app.\n" +
				"It reads no variables, so replace each <…> with its value (`gatehouse token create` makes a token).",
		},
		{name: "claude-ai", title: "claude.ai", aliases: []string{"claudeweb"}, remote: address, remoteHint: signIn},
		{name: "cursor", title: "Cursor", remote: cursor.remote, remoteHint: cursorHint, stdio: cursor.stdio, stdioHint: cursorHint},
		{
			name: "vscode", title: "VS Code", aliases: []string{"code", "visualstudiocode", "copilot"},
			remote: vscode.remote, remoteHint: vscodeHint, stdio: vscode.stdio, stdioHint: vscodeHint,
		},
		{
			name: "windsurf", title: "Windsurf", aliases: []string{"devin", "devindesktop"},
			remote: windsurf.remote, remoteHint: windsurfHint, stdio: windsurf.stdio, stdioHint: windsurfHint,
		},
		{
			name: "codex", title: "Codex", aliases: []string{"codexcli"},
			remote: codexRemote, remoteHint: codexHint, stdio: codexStdio, stdioHint: codexHint,
		},
		{
			name: "gemini", title: "Gemini CLI", aliases: []string{"geminicli"},
			// Its file is not known to expand variables in headers.
			remote: addRemote(geminiAdd), remoteHint: runIt,
			stdio: jsonFormat{secret: fromDollar}.stdio, stdioHint: "Add this to ~/.gemini/settings.json." + setToken,
		},
	}
}

func address(o Options) string { return o.URL + "\n" }
