package enginerig

import (
	"encoding/json"
	"fmt"
	"net/http"
)

// anthropic is the Messages API, as Claude Code uses it.
type anthropic struct{}

func (anthropic) parse(body []byte) (request, error) {
	var in struct {
		Tools    []struct{}
		Messages []struct {
			Role    string
			Content blocks
		}
	}
	err := json.Unmarshal(body, &in)
	req := request{side: len(in.Tools) == 0}
	for _, message := range in.Messages {
		if message.Role == "assistant" {
			continue
		}
		for _, part := range message.Content {
			switch part.Type {
			case "text":
				req.prompts = append(req.prompts, part.Text)
			case "tool_result":
				req.lastResult = part.Content.text()
			}
		}
	}
	return req, err
}

func (anthropic) reply(w http.ResponseWriter, id int, step Step) {
	name, input := step.name, step.input
	switch step.action {
	case shell:
		name, input = "Bash", object{"command": step.text, "description": "Run it"}
	case write:
		name, input = "Write", object{"file_path": step.name, "content": step.text}
	case ask:
		name, input = "AskUserQuestion", object{"questions": []object{{
			"question": step.text, "header": "Question", "multiSelect": false, "options": labelled(step.options),
		}}}
	}
	start, delta, stop := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": step.text}, "end_turn"
	if step.action != say {
		start = object{"type": "tool_use", "id": fmt.Sprintf("toolu_%d", id), "name": name, "input": object{}}
		delta, stop = object{"type": "input_json_delta", "partial_json": marshal(input)}, "tool_use"
	}
	sendEvent(w, "message_start", object{"message": object{
		"id": fmt.Sprintf("msg_%d", id), "type": "message", "role": "assistant", "model": "scripted",
		"content": []object{}, "usage": object{"input_tokens": InputTokens, "output_tokens": 0},
	}})
	sendEvent(w, "content_block_start", object{"index": 0, "content_block": start})
	sendEvent(w, "content_block_delta", object{"index": 0, "delta": delta})
	sendEvent(w, "content_block_stop", object{"index": 0})
	sendEvent(w, "message_delta", object{"delta": object{"stop_reason": stop}, "usage": object{"output_tokens": OutputTokens}})
	sendEvent(w, "message_stop", object{})
}

func (anthropic) fail(w http.ResponseWriter, step Step) {
	kind := "api_error"
	switch step.status {
	case http.StatusBadRequest:
		kind = "invalid_request_error"
	case http.StatusUnauthorized:
		kind = "authentication_error"
	case http.StatusTooManyRequests:
		kind = "rate_limit_error"
	}
	writeJSON(w, step.status, object{"type": "error", "error": object{"type": kind, "message": step.text}})
}
