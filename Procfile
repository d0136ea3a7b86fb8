serve: watchline serve
worker: watchline worker
classifier: watchline consume classifier
kfm: watchline consume kfm
delivery: watchline consume delivery
web: watchline web
