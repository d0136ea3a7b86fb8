Warning: x<?xml version="1.0" encoding="koi8-r"?><!DOCTYPE rss [<!ENTITY a "b&c;"><!ENTITY c "d">]>
<rss xmlns:dc="http://purl.org/dc/elements/1.1/"><channel xml:base="/x/"><item><title>A & &a; &nbsp;<b></title>
<guid isPermaLink=true>/1</guid><dc:date>2020-03-01T12:00:00+01:00</dc:date><!-- c -->
<description><![CDATA[<p>x<script>y</script>]]></description><media:group><media:title>m</media:title></media:group></item>
<item><pubDate>Sun, 1 March 20 1:02 PM CEST</pubDate><enclosure url="e"/><category>c</category></item></channel></rss>
