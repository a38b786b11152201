# The HTML report embeds its style and script, which the compiler's dependency lists do not see.

$(BUILD)/front/src/report/html.o: $(wildcard src/report/html/*)
