package registry

import "strings"

// The features that the default gates ask for.
const (
	FeatureStandaloneWebSearch = "standalone_web_search"
	FeatureImageGeneration     = "image_generation"
	// The tools that suggest an install need all of these three.
	FeatureToolSuggest = "tool_suggest"
	FeatureApps        = "apps"
	FeaturePlugins     = "plugins"
)

// Facts are what gates and the plan decide on. The zero value is a provider
// and a model that can do nothing special.
type Facts struct {
	// Features has the features that are on, the embedder's own included.
	Features  map[string]bool
	Provider  Provider
	Model     Model
	Account   Account
	WebSearch WebSearchMode
}

// A Provider says what the model's API offers.
type Provider struct {
	NamespaceTools bool
	// Flat says that the model is given the flat view, which does for
	// NamespaceTools.
	Flat            bool
	WebSearch       bool
	ImageGeneration bool
}

// A Model says what the model can do.
type Model struct {
	// Images says that it takes images as input.
	Images bool
	// ToolSearch says that it can search for tools. If it cannot, deferred
	// tools are listed like direct ones.
	ToolSearch bool
}

// An Account is the user's standing with the provider.
type Account struct {
	SignedIn bool
	Plan     string
}

// A WebSearchMode says how the web may be searched. Empty means disabled.
type WebSearchMode string

// The modes of web search.
const (
	WebSearchDisabled WebSearchMode = "disabled"
	WebSearchCached   WebSearchMode = "cached"
	WebSearchLive     WebSearchMode = "live"
)

// A Gate is one condition on one tool. Unless all its gates hold, a tool does
// not exist for that step.
type Gate struct {
	Tool Name
	// Needs completes "it needs ...", and Fix says how to get that.
	Needs, Fix string
	Holds      func(Facts) bool
}

var (
	webRun   = Name{Namespace: "web", Name: "run"}
	imagegen = Name{Namespace: "image_gen", Name: "imagegen"}

	listPlugins    = Name{Name: "list_available_plugins_to_install"}
	requestInstall = Name{Name: "request_plugin_install"}
)

var defaultGates = []Gate{
	featureGate(webRun, FeatureStandaloneWebSearch),
	namespaceGate(webRun),
	{webRun, "a provider with web search", "use such a provider, and say so in the provider's facts",
		func(f Facts) bool { return f.Provider.WebSearch }},
	{webRun, "a web search mode other than disabled", "set the mode to cached or live", Facts.searchesWeb},

	featureGate(imagegen, FeatureImageGeneration),
	{imagegen, "a signed-in account", "sign in, and say so in the account's facts",
		func(f Facts) bool { return f.Account.SignedIn }},
	{imagegen, "an account whose plan is not free", "use an account with a paid plan",
		func(f Facts) bool { return !strings.EqualFold(f.Account.Plan, "free") }},
	{imagegen, "a provider with image generation", "use such a provider, and say so in the provider's facts",
		func(f Facts) bool { return f.Provider.ImageGeneration }},
	namespaceGate(imagegen),
	{imagegen, "a model that takes images", "use such a model, and say so in the model's facts",
		func(f Facts) bool { return f.Model.Images }},

	featureGate(listPlugins, FeatureToolSuggest), featureGate(listPlugins, FeatureApps), featureGate(listPlugins, FeaturePlugins),
	featureGate(requestInstall, FeatureToolSuggest), featureGate(requestInstall, FeatureApps), featureGate(requestInstall, FeaturePlugins),
}

func featureGate(tool Name, feature string) Gate {
	return Gate{tool, "the feature " + feature, "turn that feature on", func(f Facts) bool { return f.Features[feature] }}
}

func namespaceGate(tool Name) Gate {
	return Gate{tool, "a provider with namespace tools", "use such a provider or the flat view, and say so in the provider's facts",
		func(f Facts) bool { return f.Provider.NamespaceTools || f.Provider.Flat }}
}

func (f Facts) searchesWeb() bool {
	return f.WebSearch == WebSearchCached || f.WebSearch == WebSearchLive
}
