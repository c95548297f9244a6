# The TikZ terminal is a Lua script, which gnuplot calls for every line and label.
set terminal lua tikz size 12cm,8cm
set title "Damped waves"
set samples 4000
plot [0:20] for [k=1:4] exp(-x/(3*k))*sin(k*x) title sprintf("k = %d", k) with linespoints pointinterval 200
set samples 30
set isosamples 30
splot sin(x)*cos(y) with pm3d
