"""WordPress on MariaDB: 40 posts by three authors over a year, with tags, categories and comments, and six
pages. It is edited over XML-RPC."""

import json
import random
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any
from xmlrpc.client import ServerProxy

from . import texts
from .base import App, TruePage

_TAGS = """autumn bees boats bread cider clay coal ferries fishing floods frost geese harvest hedges horses
    kilns lace maps moss oats peat rope salt sheep slate spring summer timber winter wool""".split()
_CATEGORIES = ("News", "Walks", "Recipes", "Letters")
_SETTINGS = """<?php
define('DB_NAME', 'wordpress');
define('DB_USER', 'root');
define('DB_PASSWORD', '');
define('DB_CHARSET', 'utf8mb4');
define('DB_HOST', 'localhost:' . getenv('APP_FOLDER') . '/database.sock');
define('WP_HOME', getenv('APP_ORIGIN'));
define('WP_SITEURL', getenv('APP_ORIGIN'));
define('WP_DEFAULT_THEME', 'twentytwentyone');
define('WP_HTTP_BLOCK_EXTERNAL', true);
define('DISABLE_WP_CRON', true);
define('AUTOMATIC_UPDATER_DISABLED', true);
$table_prefix = 'wp_';
require_once ABSPATH . 'wp-settings.php';
"""
_INSTALL = """
define('ABSPATH', getenv('APP_FOLDER') . '/site/');
define('WP_INSTALLING', true);
require ABSPATH . 'wp-load.php';
require ABSPATH . 'wp-admin/includes/upgrade.php';
add_filter('pre_http_request', fn() => new WP_Error('offline'));
wp_install('Valley Notes', 'admin', 'admin@blog.invalid', true, '', 'admin');
foreach (['Ada', 'Ben', 'Cleo'] as $name) {
    wp_insert_user(['user_login' => $name, 'user_pass' => wp_generate_password(), 'role' => 'author']);
}
foreach (['default_pingback_flag', 'show_avatars'] as $option) update_option($option, 0);
update_option('ping_sites', '');
$blocks = ['search', 'latest-posts', 'latest-comments', 'archives', 'categories', 'page-list'];
$widgets = ['_multiwidget' => 1];
foreach ($blocks as $at => $block) $widgets[$at + 2] = ['content' => "<!-- wp:$block /-->"];
update_option('widget_block', $widgets);
wp_set_sidebars_widgets(['sidebar-1' => array_map(fn($at) => 'block-' . ($at + 2), array_keys($blocks))]);
$wp_rewrite->set_permalink_structure('/%year%/%monthnum%/%day%/%postname%/');
delete_option('rewrite_rules');
"""
_PUBLISHED = """
    SELECT JSON_ARRAY(ID, post_title, post_content,
        CONCAT(IF(post_type = 'post', DATE_FORMAT(post_date, '%Y/%m/%d/'), ''), post_name, '/'))
    FROM wordpress.wp_posts WHERE post_status = 'publish' AND post_type IN ('post', 'page')"""


class WordPress(App):
    name = "wordpress"
    default_address = "127.0.1.3"
    root = "/usr/share/wordpress"
    router = """
        define('ABSPATH', getenv('APP_FOLDER') . '/site/');
        $file = $_SERVER['DOCUMENT_ROOT'] . parse_url($_SERVER['REQUEST_URI'], PHP_URL_PATH);
        if (file_exists($file)) return false;
        $_SERVER['SCRIPT_NAME'] = $_SERVER['PHP_SELF'] = '/index.php';
        unset($_SERVER['PATH_INFO']);
        require ABSPATH . 'index.php';"""

    def pages(self) -> dict[str, TruePage]:
        return {self.url + path: TruePage(title, source) for _, title, source, path in self._published()}

    def add(self, title: str, text: str, **fields: Any) -> None:
        """A post, unless `fields`, which are those of wp.newPost, say otherwise."""
        self._call("newPost", {"post_title": title, "post_content": text, "post_status": "publish", **fields})

    def edit(self, title: str, text: str) -> None:
        number, source = self._find(title)
        self._call("editPost", number, {"post_content": f"{source}\n\n{text}"})

    def delete(self, title: str) -> None:
        self._call("deletePost", self._find(title)[0])

    def rename(self, title: str, new_title: str) -> None:
        """The old URL of a post redirects."""
        self._call("editPost", self._find(title)[0], {"post_title": new_title, "post_name": new_title})

    def comment(self, title: str, text: str) -> None:
        self._call("newComment", self._find(title)[0], {"content": text})

    def _install(self) -> None:
        # Debian's own wp-config.php reads only /etc, so the site is a folder of links to all the rest.
        site = self.folder / "site"
        site.mkdir()
        for path in Path(self.root).iterdir():
            if path.name != "wp-config.php":
                (site / path.name).symlink_to(path)
        (site / "wp-config.php").write_text(_SETTINGS)
        (self.folder / "database").mkdir()
        with self._servers:
            self._start_database()
            self._query("CREATE DATABASE wordpress")
            self._run(*self._php(), "-r", _INSTALL)

    def _start(self) -> None:
        self._start_database()
        super()._start()

    def _start_database(self) -> None:
        self._spawn(
            *("mariadbd", "--no-defaults", "--user=root", "--skip-networking", "--skip-grant-tables"),
            *("--innodb-log-file-size=4M", "--innodb-flush-log-at-trx-commit=0"),
            f"--datadir={self.folder}/database",
            f"--socket={self.folder}/database.sock",
        )
        self._wait_for(lambda: self._query("SELECT 1"))

    def _fill(self) -> None:
        chance, titles = random.Random(0), texts.titles(46)
        for at, title in enumerate(titles):
            text = "\n\n".join(texts.paragraph(self.name, title, part) for part in range(3))
            if at >= 40:
                self.add(title, text, post_type="page")
                continue
            terms = {"post_tag": chance.sample(_TAGS, 3), "category": [chance.choice(_CATEGORIES)]}
            date = datetime(2023, 1, 5, 9) + timedelta(days=9 * at)
            self.add(
                title, text, post_author=2 + at % 3, post_date=date, terms_names=terms, comment_status="open"
            )
            for number in range(at % 3):
                self.comment(title, texts.paragraph(title, "comment", number, sentences=2))

    def _published(self) -> list[Any]:
        return [json.loads(row) for row in self._query(_PUBLISHED).splitlines()]

    def _find(self, title: str) -> tuple[int, str]:
        return next((number, source) for number, name, source, _ in self._published() if name == title)

    def _query(self, statement: str) -> str:
        client = ("mariadb", "--no-defaults", f"--socket={self.folder}/database.sock", "--batch", "--raw")
        return self._run(*client, "--skip-column-names", "--default-character-set=utf8mb4", "-e", statement)

    def _call(self, method: str, *arguments: Any) -> None:
        with ServerProxy(f"{self.origin}/xmlrpc.php") as api:
            getattr(api.wp, method)(1, "admin", "admin", *arguments)
