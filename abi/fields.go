package abi

// These methods follow the msgpack tags of the types, which a test holds them to.

func (m *Error) fields(c *coder) {
	textField(c, "code", &m.Code)
	textField(c, "message", &m.Message)
}

func (m *ToolCall) fields(c *coder) {
	textField(c, "turn_id", &m.TurnID)
	textField(c, "call_id", &m.CallID)
	messageField(c, "tool", &m.Tool)
	textField(c, "model", &m.Model)
	textField(c, "turn_metadata", &m.TurnMetadata)
	messageField(c, "truncation", &m.Truncation)
	messageField(c, "source", &m.Source)
	boolField(c, "has_history", &m.HasHistory)
	arrayField(c, "environments", &m.Environments, nested)
	messageField(c, "payload", &m.Payload)
	mapField(c, "settings", &m.Settings, text)
	mapField(c, "secrets", &m.Secrets, text)
}

func (m *ToolName) fields(c *coder) {
	textField(c, "namespace", &m.Namespace)
	textField(c, "name", &m.Name)
}

func (m *Payload) fields(c *coder) {
	textField(c, "kind", &m.Kind)
	textField(c, "text", &m.Text)
}

func (m *Source) fields(c *coder) {
	textField(c, "kind", &m.Kind)
	textField(c, "cell_id", &m.CellID)
	textField(c, "nested_call_id", &m.NestedCallID)
}

func (m *Truncation) fields(c *coder) {
	textField(c, "unit", &m.Unit)
	intField(c, "limit", &m.Limit)
}

func (m *Environment) fields(c *coder) {
	textField(c, "id", &m.ID)
	textField(c, "cwd", &m.Cwd)
	arrayField(c, "sandbox", &m.Sandbox, nested)
}

func (m *PathRule) fields(c *coder) {
	textField(c, "path", &m.Path)
	textField(c, "access", &m.Access)
}

func (m *Output) fields(c *coder) {
	arrayField(c, "content", &m.Content, nested)
	textField(c, "value", &m.Value)
	optionalField(c, "error", &m.Error)
}

func (m *Part) fields(c *coder) {
	textField(c, "type", &m.Type)
	textField(c, "text", &m.Text)
	textField(c, "media_type", &m.MediaType)
	bytesField(c, "data", &m.Data)
}

func (m *Item) fields(c *coder) {
	textField(c, "id", &m.ID)
	textField(c, "kind", &m.Kind)
	textField(c, "payload", &m.Payload)
	arrayField(c, "legacy", &m.Legacy, nested)
}

func (m *LegacyEvent) fields(c *coder) {
	textField(c, "type", &m.Type)
	textField(c, "payload", &m.Payload)
}

func (m *Log) fields(c *coder) {
	textField(c, "level", &m.Level)
	textField(c, "message", &m.Message)
}

func (m *Progress) fields(c *coder) {
	floatField(c, "done", &m.Done)
	floatField(c, "total", &m.Total)
	textField(c, "message", &m.Message)
}

func (m *Manifest) fields(c *coder) {
	textField(c, "name", &m.Name)
	textField(c, "version", &m.Version)
	textField(c, "description", &m.Description)
	textField(c, "namespace", &m.Namespace)
	arrayField(c, "tools", &m.Tools, nested)
	arrayField(c, "needs", &m.Needs, nested)
	arrayField(c, "settings", &m.Settings, nested)
	messageField(c, "limits", &m.Limits)
	boolField(c, "fresh_start", &m.FreshStart)
}

func (m *Tool) fields(c *coder) {
	textField(c, "name", &m.Name)
	textField(c, "description", &m.Description)
	textField(c, "kind", &m.Kind)
	textField(c, "input_schema", &m.InputSchema)
	textField(c, "output_schema", &m.OutputSchema)
	optionalField(c, "grammar", &m.Grammar)
	textField(c, "exposure", &m.Exposure)
	boolField(c, "parallel", &m.Parallel)
	boolField(c, "read_only", &m.ReadOnly)
	textField(c, "search_text", &m.SearchText)
}

func (m *Grammar) fields(c *coder) {
	textField(c, "syntax", &m.Syntax)
	textField(c, "definition", &m.Definition)
}

func (m *Need) fields(c *coder) {
	textField(c, "grant", &m.Grant)
	textField(c, "reason", &m.Reason)
	textField(c, "header", &m.Header)
	textField(c, "query", &m.Query)
	textField(c, "unmet", &m.Unmet)
}

func (m *Setting) fields(c *coder) {
	textField(c, "name", &m.Name)
	textField(c, "description", &m.Description)
	textField(c, "default", &m.Default)
	boolField(c, "required", &m.Required)
}

func (m *Limits) fields(c *coder) {
	intField(c, "memory_bytes", &m.MemoryBytes)
	intField(c, "timeout_ms", &m.TimeoutMS)
}

func (m *Step) fields(c *coder) {
	mapField(c, "settings", &m.Settings, text)
}

func (m *StepTools) fields(c *coder) {
	arrayField(c, "tools", &m.Tools, nested)
	optionalField(c, "error", &m.Error)
}

func (m *Offer) fields(c *coder) {
	textField(c, "name", &m.Name)
	textField(c, "exposure", &m.Exposure)
}

func (m *FileRequest) fields(c *coder) {
	textField(c, "environment", &m.Environment)
	textField(c, "path", &m.Path)
	intField(c, "offset", &m.Offset)
	intField(c, "length", &m.Length)
	bytesField(c, "data", &m.Data)
	textField(c, "mode", &m.Mode)
	boolField(c, "recursive", &m.Recursive)
	textField(c, "to", &m.To)
	boolField(c, "no_follow", &m.NoFollow)
	textField(c, "after", &m.After)
}

func (m *FilePath) fields(c *coder) {
	textField(c, "path", &m.Path)
}

func (m *FileData) fields(c *coder) {
	bytesField(c, "data", &m.Data)
	boolField(c, "eof", &m.EOF)
}

func (m *FileInfo) fields(c *coder) {
	textField(c, "type", &m.Type)
	intField(c, "size", &m.Size)
	intField(c, "modified_ms", &m.ModifiedMS)
}

func (m *FileList) fields(c *coder) {
	arrayField(c, "entries", &m.Entries, nested)
	boolField(c, "more", &m.More)
}

func (m *DirEntry) fields(c *coder) {
	textField(c, "name", &m.Name)
	textField(c, "type", &m.Type)
}

func (m *HistoryRequest) fields(c *coder) {
	intField(c, "start", &m.Start)
	intField(c, "count", &m.Count)
}

func (m *HistoryPage) fields(c *coder) {
	arrayField(c, "items", &m.Items, text)
	intField(c, "total", &m.Total)
}

func (m *StoreRequest) fields(c *coder) {
	textField(c, "scope", &m.Scope)
	textField(c, "key", &m.Key)
	bytesField(c, "value", &m.Value)
	optionalField(c, "expect", &m.Expect)
	textField(c, "after", &m.After)
}

func (m *StoreEntry) fields(c *coder) {
	boolField(c, "found", &m.Found)
	bytesField(c, "value", &m.Value)
}

func (m *StoreKeys) fields(c *coder) {
	arrayField(c, "keys", &m.Keys, text)
	boolField(c, "more", &m.More)
}

func (m *StoreResult) fields(c *coder) {
	boolField(c, "done", &m.Done)
}

func (m *HTTPRequest) fields(c *coder) {
	textField(c, "method", &m.Method)
	textField(c, "url", &m.URL)
	mapField(c, "headers", &m.Headers, texts)
	bytesField(c, "body", &m.Body)
	intField(c, "timeout_ms", &m.TimeoutMS)
	boolField(c, "no_redirect", &m.NoRedirect)
}

func (m *HTTPResponse) fields(c *coder) {
	intField(c, "status", &m.Status)
	textField(c, "url", &m.URL)
	mapField(c, "headers", &m.Headers, texts)
	bytesField(c, "body", &m.Body)
}

func (m *ScriptRequest) fields(c *coder) {
	textField(c, "op", &m.Op)
	textField(c, "tool", &m.Tool)
	intField(c, "id", &m.ID)
	messageField(c, "payload", &m.Payload)
	intField(c, "wait_ms", &m.WaitMS)
	messageField(c, "part", &m.Part)
}

func (m *ScriptReply) fields(c *coder) {
	intField(c, "id", &m.ID)
	textField(c, "value", &m.Value)
	optionalField(c, "error", &m.Error)
}
