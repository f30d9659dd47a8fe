"""A project's own pipeline, of the usual small kind."""

from itemadapter import ItemAdapter


class TidyPipeline:
    def process_item(self, item):
        fields = ItemAdapter(item)
        fields["title"] = (fields.get("title") or "").strip()
        return item
