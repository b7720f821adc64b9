std = "lua54"
max_line_length = 130

files["examples/scripts"] = { read_globals = { "shard", "game" }, globals = { "require_near" } }
files["lua/annotations"] = { globals = { "shard", "game" }, unused_args = false }
